// The library's entry point: plan a problem once, then run it on any pointers and stream.
//
//   const auto plan = rungs::plan(matmul::f32::Args{.m = m, .n = n, .k = k, .lda = k, ...});
//   const rungs::Status status = rungs::run(plan, {.a = a, .b = b, .c = c}, workspace, bytes,
//   stream);
//
// Nothing here throws, prints or exits. docs/library.md has the whole contract.
#pragma once

#include <array>
#include <exception>
#include <string_view>

#include "rungs/device_call.hpp"
#include "rungs/ladder.hpp"
#include "rungs/operands/attention.hpp"
#include "rungs/operands/conv2d.hpp"
#include "rungs/operands/matmul.hpp"
#include "rungs/operands/softmax.hpp"
#include "rungs/status.hpp"

namespace rungs {

inline constexpr std::size_t kWorkspaceAlignment = 256;

namespace entry {

template <class Args>
const Entry<Args>* find_rung(std::string_view name) {
  const auto entries = ladder<Args>();
  const auto found = std::ranges::find(entries, name, &Entry<Args>::name);
  return found == entries.end() ? nullptr : &*found;
}

// "'NAME' " and then `why` and `detail`.
Status refusal(Code code, std::string_view rung, const char* why, const char* detail = "");

Status check_card(std::string_view rung, const Needs& needs, int sm);

// Does `work` on the processor that a rung needs. Its exceptions end here.
template <class Work>
Status attempt(Processor processor, Manner manner, const Work& work) noexcept {
  try {
    return processor == Processor::gpu ? call_on_device(manner, work) : work(Device{});
  } catch (const std::exception& thrown) {
    return failure(Code::unsupported, "the host could not do its part: %s", thrown.what());
  }
}

}  // namespace entry

// A problem, and how one rung solves it on one device. It never changes and owns nothing, so
// threads may share it and copy it.
template <class Args>
class Plan {
 public:
  Plan() : status_(entry::failure(Code::invalid_argument, "the plan is empty")) {}
  explicit Plan(const Status& refusal) : status_(refusal) {}

  // For a rung of one's own; plan() finds the library's by name.
  Plan(const Args& problem, std::size_t workspace_limit, const Entry<Args>& rung) noexcept
      : problem_(problem), rung_(rung.rung), processor_(rung.needs.processor) {
    status_ = accept_problem();
    if (!status_.ok()) return;
    status_ = entry::attempt(processor_, entry::Manner::rehearse, [&](entry::Device device) {
      device_ = device.ordinal;
      return settle(rung, device.sm, workspace_limit);
    });
  }

  // Why there is no plan. Running such a plan returns this too.
  const Status& status() const { return status_; }

  [[nodiscard]] std::size_t workspace_bytes() const {
    return status_.ok() ? choice_.workspace_bytes : 0;
  }

  // As rungs::run.
  Status run(const Operands<Args>& operands, void* workspace, std::size_t bytes,
             Stream stream) const noexcept {
    if (!status_.ok()) return status_;
    Args args = Family::with_operands(problem_, operands);
    args.workspace = bytes > 0 ? workspace : nullptr;
    bool as_planned = true;
    if (const Status status = check_operands(args, as_planned); !status.ok()) return status;
    if (bytes < choice_.workspace_bytes) return too_small("workspace has", bytes, choice_);
    if (bytes > 0 && !workspace) {
      return entry::failure(Code::invalid_argument, "the workspace is null, but its size is not 0");
    }
    if (reinterpret_cast<std::uintptr_t>(args.workspace) % kWorkspaceAlignment != 0) {
      return entry::failure(Code::invalid_argument, "the workspace must be aligned to 256 bytes");
    }
    return entry::attempt(processor_, entry::Manner::report, [&](entry::Device device) {
      if (device.ordinal != device_) {
        return entry::failure(Code::invalid_argument,
                              "the plan is for device %d, but device %d is current", device_,
                              device.ordinal);
      }
      const Choice<Args> choice = as_planned ? choice_ : choose(args, bytes);
      if (!fits(choice, bytes)) return too_small("workspace has", bytes, choice);
      launch(choice, args, stream);
      return Status{};
    });
  }

 private:
  using Family = entry::Family<Args>;

  // Checks the problem, and swaps its pointers for stand-ins that have only their alignment.
  Status accept_problem() {
    if constexpr (requires { Family::tidied(problem_); }) problem_ = Family::tidied(problem_);
    if (const char* rule = Family::why_impossible(problem_)) {
      return entry::failure(Code::invalid_argument, "%s", rule);
    }
    Status status;
    Family::each_pointer(problem_, [&](const char* name, auto*& pointer, entry::Presence presence) {
      const std::size_t alignment = entry::alignment_of(pointer);
      if (alignment < entry::element_bytes(pointer)) {
        status =
            entry::failure(Code::invalid_argument, "%s must be aligned to its %zu-byte elements",
                           name, entry::element_bytes(pointer));
      }
      if (pointer || presence == entry::Presence::required) {
        pointer = Aligned{alignment < kFullAlignment ? alignment : 0};
      }
    });
    problem_.workspace = Aligned{0};
    return status;
  }

  Status settle(const Entry<Args>& rung, int sm, std::size_t limit) {
    if (!rung_) {
      return entry::refusal(Code::unsupported, rung.name,
                            "was left out of this build, which lacked CUDA or a package");
    }
    if (const Status status = entry::check_card(rung.name, rung.needs, sm); !status.ok()) {
      return status;
    }
    if (const char* why = why_declined(*rung_, problem_)) {
      return entry::refusal(Code::unsupported, rung.name, "declines: ", why);
    }
    choice_ = choose(problem_, limit);
    if (!fits(choice_, limit)) return too_small("limit on the workspace is", limit, choice_);
    if (processor_ == Processor::gpu) rehearse(problem_);
    return {};
  }

  // Checks and loads the kernels. A run brings its own beta, which may call for others.
  void rehearse(Args args) const {
    launch(choice_, args, nullptr);
    if constexpr (requires { args.beta; }) {
      args.beta = args.beta == 0;
      launch(choice_, args, nullptr);
    }
  }

  Status check_operands(const Args& args, bool& as_planned) const {
    std::array<const void*, kMostPointers> planned{};
    std::size_t index = 0;
    Family::each_pointer(
        problem_, [&](const char* /*name*/, const void* pointer, entry::Presence /*presence*/) {
          planned[index++] = pointer;
        });
    Status status;
    index = 0;
    Family::each_pointer(
        args, [&](const char* name, const void* pointer, entry::Presence /*presence*/) {
          const void* const stand_in = planned[index++];
          const std::size_t promised = entry::alignment_of(stand_in);
          const std::size_t alignment = entry::alignment_of(pointer);
          if (!status.ok()) return;
          if (stand_in && !pointer) {
            status = entry::failure(Code::invalid_argument, "%s is null", name);
          } else if (pointer && !stand_in) {
            status = entry::failure(Code::invalid_argument, "the plan was made without a %s", name);
          } else if (alignment < promised) {
            status = entry::failure(Code::invalid_argument,
                                    "%s is aligned to %zu bytes, but the plan was made for %zu",
                                    name, alignment, promised);
          }
          // Only a Choice is known to hold for every address of the same alignment.
          as_planned &= rung_->choose ? alignment == promised : promised == kFullAlignment;
        });
    if constexpr (requires { Family::why_unusable(args); }) {
      if (const char* rule = Family::why_unusable(args)) {
        return entry::failure(Code::invalid_argument, "%s", rule);
      }
    }
    return status;
  }

  [[nodiscard]] Choice<Args> choose(const Args& args, std::size_t limit) const {
    if (rung_->choose) return rung_->choose(args, limit);
    return {.workspace_bytes = rung_->workspace_bytes ? rung_->workspace_bytes(args) : 0};
  }

  [[nodiscard]] bool fits(const Choice<Args>& choice, std::size_t bytes) const {
    return (choice.launch || !rung_->choose) && choice.workspace_bytes <= bytes;
  }

  void launch(const Choice<Args>& choice, const Args& args, Stream stream) const {
    if (choice.launch) return choice.launch(choice, args, stream);
    rung_->launch(args, stream);
  }

  static Status too_small(const char* what, std::size_t bytes, const Choice<Args>& choice) {
    if (choice.workspace_bytes <= bytes) {
      return entry::failure(Code::small_workspace, "the %s %zu bytes, and no plan fits in that",
                            what, bytes);
    }
    return entry::failure(Code::small_workspace, "the %s %zu bytes, but %zu are needed", what,
                          bytes, choice.workspace_bytes);
  }

  static constexpr std::size_t kMostPointers = 16;

  Status status_;
  Args problem_{};
  const Rung<Args>* rung_ = nullptr;
  Processor processor_ = Processor::gpu;
  int device_ = -1;
  Choice<Args> choice_;
};

// Finds the fastest way to solve `problem` on the current device with no more workspace than the
// limit, and checks that the card can launch it. Of the problem's pointers only the alignment
// counts: null stands for 16 bytes, and Aligned for any. A bias must not be null if there will be
// one.
template <class Args>
Plan<Args> plan(const Args& problem, std::size_t workspace_limit = kNoWorkspaceLimit,
                std::string_view rung = "auto") noexcept {
  if (const Entry<Args>* found = entry::find_rung<Args>(rung)) {
    return {problem, workspace_limit, *found};
  }
  return Plan<Args>(
      entry::refusal(Code::invalid_argument, rung, "is not a rung of this family and type"));
}

// Queues the work on `stream`; it neither allocates device memory nor waits. Runs that may overlap
// need a workspace each. A rung named cpu_... takes host pointers and returns when it is done.
template <class Args>
Status run(const Plan<Args>& plan, const std::type_identity_t<Operands<Args>>& operands,
           void* workspace, std::size_t workspace_bytes, Stream stream) noexcept {
  return plan.run(operands, workspace, workspace_bytes, stream);
}

}  // namespace rungs
