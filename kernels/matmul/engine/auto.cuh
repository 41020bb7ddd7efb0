// Builds a type's `auto` rung, and the fixed plans that `make tune` ranks beside it.
#pragma once

#include "matmul/engine/hopper.hpp"
#include "matmul/engine/named_plans.hpp"
#include "matmul/engine/portable.cuh"
#include "matmul/engine/rule.hpp"

namespace rungs::matmul::engine {

template <class Type>
class Auto {
  using Args = Arguments<Type>;

 public:
  static constexpr Rung<Args> rung() {
    return Rung<Args>{.launch = launch,
                      .declines = declines,
                      .workspace_bytes = workspace_bytes,
                      .configs = configs};
  }

 private:
  static bool on_hopper() { return current_gpu().sm == 90; }

  static Plan hopper_plan(const Args& args) {
    return choose_hopper_plan(for_wgmma(args).shape(), current_gpu().multiprocessors);
  }
  static Plan portable_plan(const Args& args) {
    return choose_portable_plan(as_given(args).shape(), current_gpu().multiprocessors);
  }

  static void launch(const Args& args, Stream stream) {
    if (on_hopper()) return Hopper<Type>::launch(args, hopper_plan(args), stream);
    Portable<Type>::launch(args, portable_plan(args), stream);
  }

  static std::size_t workspace_bytes(const Args& args) {
    return on_hopper() ? Hopper<Type>::workspace_bytes(args, hopper_plan(args))
                       : Portable<Type>::workspace_bytes(args, portable_plan(args));
  }

  static const char* declines(const Args& args) {
    const bool along_k = !args.transpose_a && args.transpose_b;
    return std::is_same_v<Type, E4m3> && !along_k
               ? "takes only the layout that cuBLAS requires of E4M3: add _nt to the shape"
               : nullptr;
  }

  static constexpr Config<Args> portable_config() {
    return {"portable", rungs::Rung<Args>{
                            .launch =
                                [](const Args& args, Stream stream) {
                                  Portable<Type>::launch(args, portable_plan(args), stream);
                                },
                            .declines = declines,
                            .workspace_bytes =
                                [](const Args& args) {
                                  return Portable<Type>::workspace_bytes(args, portable_plan(args));
                                }}};
  }

  template <std::size_t kIndex>
  static constexpr Config<Args> hopper_config() {
    return {kNamedPlans[kIndex].name,
            rungs::Rung<Args>{.launch =
                                  [](const Args& args, Stream stream) {
                                    Hopper<Type>::launch(args, named_plan(kIndex, args), stream);
                                  },
                              .declines =
                                  [](const Args& args) {
                                    if (!on_hopper()) return "needs compute capability 9.0";
                                    return has_tile(kNamedPlans[kIndex].plan.tile)
                                               ? declines(args)
                                               : "this tile is compiled only for 16-bit types";
                                  },
                              .workspace_bytes =
                                  [](const Args& args) {
                                    return Hopper<Type>::workspace_bytes(args,
                                                                         named_plan(kIndex, args));
                                  }}};
  }

  static bool has_tile(Tile tile) {
    return std::ranges::count(tiles_for(sizeof(typename Type::In)), tile) > 0;
  }

  static Plan named_plan(std::size_t index, const Args& args) {
    return kNamedPlans[index].for_shape(for_wgmma(args).shape(), current_gpu().multiprocessors);
  }

  template <std::size_t... kIndices>
  static std::span<const Config<Args>> configs_of(std::index_sequence<kIndices...>) {
    static constexpr Config<Args> kConfigs[] = {hopper_config<kIndices>()..., portable_config()};
    return kConfigs;
  }

  static std::span<const Config<Args>> configs() {
    return configs_of(std::make_index_sequence<std::size(kNamedPlans)>{});
  }
};

}  // namespace rungs::matmul::engine
