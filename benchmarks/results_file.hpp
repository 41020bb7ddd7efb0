// The results CSV. docs/results.md describes its columns.
#pragma once

#include <string>

#include "options.hpp"
#include "result.hpp"

namespace rungs::bench {

// Makes the file that the options name, or a new one in results/local/, with its header, and
// returns its path. Throws BadInput.
std::string create_results_file(const Options& options);

// Adds the rows, which are on disk when it returns. Throws BadInput.
void append_results(const std::string& path, const Results& results, const Options& options);

}  // namespace rungs::bench
