// Google Benchmark's side of a run: its flags, its aggregates, and its console, JSON and CSV
// reports.
//
// It gets each repetition as a manual time once the last check has passed. Were it to call the
// kernels itself, it would report a time before the check that follows the timing, and its
// interleaving would need every shape in memory at once.
#pragma once

#include <vector>

#include "options.hpp"
#include "result.hpp"

namespace rungs::bench {

// Throws BadInput on a flag that it does not know either.
void start_google_benchmark(const Options& options, const char* program);

// Throws BadInput if --benchmark_out cannot be written, and says so if it will replace a file.
void check_google_output(const Options& options);

void report_to_google_benchmark(const std::vector<Results>& groups, const Options& options);

}  // namespace rungs::bench
