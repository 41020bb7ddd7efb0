// Runs a plan group by group, showing progress and saving each group's rows as it ends.
#pragma once

#include <vector>

#include "options.hpp"
#include "plan.hpp"
#include "recovery.hpp"
#include "result.hpp"

namespace rungs::bench {

// An empty `journal.results_path` saves nothing.
std::vector<Results> run_plan(const std::vector<Group>& plan, const Options& options,
                              const Journal& journal);

}  // namespace rungs::bench
