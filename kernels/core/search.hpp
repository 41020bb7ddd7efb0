// The one search: of a method's plans, the quickest that suits the problem and fits the workspace.
//
// A method is a class that is built from (args, gpu), and has:
//   kPlans, name(plan)          every plan that it can follow; `make tune` ranks them by name
//   suits(plan)                 whether the search should consider it
//   microseconds(plan, costs)   an estimate, which serves only to rank plans
//   workspace_bytes(plan), launch(plan, stream)
//   refusal(plan)               why it cannot be followed even when asked for by name, or null
//   key(args)                   all in the arguments that these depend on
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "common/gpu.hpp"
#include "core/costs.hpp"
#include "rungs/matmul.hpp"

namespace rungs::core {

using Key = std::array<Index, 16>;

template <class Type>
Key key_of(const matmul::Arguments<Type>& args) {
  const auto low = [](const void* at) { return Index(reinterpret_cast<std::uintptr_t>(at) % 128); };
  return {args.m,           args.n,           args.k,        args.batch,    args.lda,
          args.ldb,         args.ldc,         low(args.a),   low(args.b),   low(args.c),
          args.transpose_a, args.transpose_b, args.stride_a, args.stride_b, args.stride_c};
}

struct Question {
  std::uintptr_t method;
  Key key;
  int sm;
  int multiprocessors;
  std::size_t workspace_limit;

  auto operator<=>(const Question&) const = default;
};

struct Answer {
  int plan = -1;  // none fits
  std::size_t workspace_bytes = 0;
  double microseconds = 0;
};

// A search takes longer than a small product does, so each host thread remembers its answers.
Answer remembered(const Question& question, const std::function<Answer()>& search);

template <class Method>
Answer search(const Method& method, std::size_t workspace_limit = kNoWorkspaceLimit,
              const Costs& costs = {}) {
  Answer best;
  for (int index = 0; index < std::ssize(Method::kPlans); ++index) {
    const auto& plan = Method::kPlans[index];
    if (!method.suits(plan)) continue;
    const double time = method.microseconds(plan, costs);
    if (best.plan >= 0 && time >= best.microseconds) continue;
    if (const std::size_t bytes = method.workspace_bytes(plan); bytes <= workspace_limit) {
      best = {index, bytes, time};
    }
  }
  return best;
}

// The rung that launches whatever `choose` settles on.
template <class Args, Choice<Args> (*choose)(const Args&, std::size_t)>
constexpr Rung<Args> rung_choosing(Rung<Args> rest) {
  rest.launch = [](const Args& args, Stream stream) {
    const Choice<Args> choice = choose(args, kNoWorkspaceLimit);
    choice.launch(choice, args, stream);
  };
  rest.workspace_bytes = [](const Args& args) {
    return choose(args, kNoWorkspaceLimit).workspace_bytes;
  };
  rest.choose = choose;
  return rest;
}

template <class Args>
using Configs = std::span<const Config<Args>>;

// For a rung that chooses among others, and offers what each of them does.
template <class Args>
std::vector<Config<Args>> joined(std::initializer_list<Configs<Args>> lists,
                                 std::vector<Config<Args>> more) {
  for (const auto list : lists) more.insert(more.end(), list.begin(), list.end());
  return more;
}

// A method as a rung, with a configuration for each of its plans.
template <class Method>
class Planned {
  using Args = typename Method::Args;

 public:
  static constexpr Rung<Args> rung(const char* (*declines)(const Args&) = nullptr) {
    return rung_choosing<Args, choose>(
        Rung<Args>{.declines = declines, .configs = configs, .features = Method::kFeatures});
  }

  static Answer ask(const Args& args, std::size_t workspace_limit) {
    const Gpu gpu = current_gpu();
    return remembered({reinterpret_cast<std::uintptr_t>(&ask), Method::key(args), gpu.sm,
                       gpu.multiprocessors, workspace_limit},
                      [&] { return search(Method(args, gpu), workspace_limit); });
  }

  static Choice<Args> choose(const Args& args, std::size_t workspace_limit) {
    return follow(ask(args, workspace_limit));
  }

  static Choice<Args> follow(const Answer& answer) {
    if (answer.plan < 0) return {};
    return {[](const Choice<Args>& choice, const Args& all, Stream stream) {
              launch(choice.plan, all, stream);
            },
            answer.workspace_bytes, answer.plan};
  }

  static Configs<Args> configs() {
    constexpr std::size_t kCount = std::size(Method::kPlans);
    static std::array<std::string, kCount> names;
    static const auto all = [] {
      auto list = unnamed(std::make_index_sequence<kCount>{});
      for (std::size_t i = 0; i < kCount; ++i) {
        list[i].name = (names[i] = Method::name(Method::kPlans[i])).c_str();
      }
      return list;
    }();
    return all;
  }

 private:
  // Hundreds of configurations call these, and must not each get a copy.
  [[gnu::noinline]] static void launch(int plan, const Args& args, Stream stream) {
    Method(args, current_gpu()).launch(Method::kPlans[plan], stream);
  }
  [[gnu::noinline]] static const char* refusal(int plan, const Args& args) {
    return Method(args, current_gpu()).refusal(Method::kPlans[plan]);
  }
  [[gnu::noinline]] static std::size_t workspace_bytes(int plan, const Args& args) {
    return Method(args, current_gpu()).workspace_bytes(Method::kPlans[plan]);
  }

  template <int kPlan>
  static constexpr Rung<Args> kFollowing{
      .launch = [](const Args& args, Stream stream) { launch(kPlan, args, stream); },
      .declines = [](const Args& args) { return refusal(kPlan, args); },
      .workspace_bytes = [](const Args& args) { return workspace_bytes(kPlan, args); },
      .features = Method::kFeatures};

  template <std::size_t... kIndices>
  static auto unnamed(std::index_sequence<kIndices...> /*indices*/) {
    return std::array{Config<Args>{nullptr, kFollowing<kIndices>}...};
  }
};

}  // namespace rungs::core
