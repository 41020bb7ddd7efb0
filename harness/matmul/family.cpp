// Matmul's ladders, baselines and shapes.
#include "rungs/harness/family.hpp"

#include <fmt/format.h>

#include "matmul/problem.hpp"
#include "matmul/row.hpp"
#include "matmul/vendors.hpp"
#include "rungs/harness/errors.hpp"
#include "rungs/harness/shape.hpp"

namespace rungs::harness {
namespace {

template <class Type, MatmulType kType>
class TypedProblem : public MatmulProblem, public HasArgs<matmul::Arguments<Type>> {
 public:
  TypedProblem(const std::string& shape, Processor processor, Epilogue epilogue = Epilogue::precise)
      : MatmulProblem(kType, shape, processor, epilogue) {}
  matmul::Arguments<Type> args() const override { return args_as<Type>(); }
};

template <class Type, MatmulType kType>
Ladder matmul_ladder(std::string type, int lowest_sm) {
  Ladder ladder =
      ladder_of<matmul::Arguments<Type>, TypedProblem<Type, kType>>("matmul", std::move(type));
  ladder.rate = Rate::flops;
  ladder.gpu_baseline = "cublas";
  ladder.contenders.push_back({
      .name = "cublas",
      .idea = "The fastest of cuBLAS's candidates, with the same precision and epilogue.",
      .needs = {.sm = lowest_sm},
#if RUNGS_HAS_CUDA
      .bind = bind_cublas,
      .library = cublas_version,
#endif
      .own_problem =
          [](const std::string& shape, Processor processor) {
            return std::make_unique<TypedProblem<Type, kType>>(shape, processor,
                                                               MatmulProblem::Epilogue::rough);
          },
      .needs_own_problem =
          [](const std::string& text) {
            const MatmulShape shape = MatmulShape::parse(text);
            if (kType == MatmulType::f32 || kType == MatmulType::f64) {
              return shape.activation == matmul::Activation::gelu;
            }
            return kType != MatmulType::tf32 && shape.beta != 0;
          },
  });
  return ladder;
}

Ladder with_openblas(Ladder ladder) {
  ladder.cpu_baseline = "cpu_openblas";
  ladder.contenders.push_back({.name = "cpu_openblas",
                               .idea = "OpenBLAS, on as many threads as the top CPU rung.",
                               .needs = {Processor::cpu},
                               .bind = bind_openblas,
                               .library = openblas_version});
  return ladder;
}

Contender cublas_emulated() {
  Contender contender{.name = "cublas_emulated",
                      .idea = "cuBLAS's own FP64 from integer products, wherever it can use them.",
                      .needs = {.sm = 80, .kit = "cuBLAS 13.1"}};
#if RUNGS_HAS_CUDA
  if (cublas_emulates_f64()) contender.bind = bind_cublas_emulated;
  contender.library = cublas_version;
#endif
  return contender;
}

std::vector<Ladder> matmul_ladders() {
  Ladder f64 = matmul_ladder<matmul::F64, MatmulType::f64>("f64", 75);
  f64.contenders.push_back(cublas_emulated());
  Ladder e4m3 = matmul_ladder<matmul::E4m3, MatmulType::e4m3>("e4m3", 89);
  e4m3.fit_shape = [](const std::string& text) {
    MatmulShape shape = MatmulShape::parse(text);
    shape.transpose_b = shape.transpose_b || !shape.transpose_a;
    return shape.text();
  };
  return {with_openblas(matmul_ladder<matmul::F32, MatmulType::f32>("f32", 75)),
          matmul_ladder<matmul::Tf32, MatmulType::tf32>("tf32", 80),
          matmul_ladder<matmul::Bf16, MatmulType::bf16>("bf16", 80),
          matmul_ladder<matmul::F16, MatmulType::f16>("f16", 75),
          e4m3,
          with_openblas(f64)};
}

// The three sizes differ wherever they can, because a square shape hides a swapped stride. `align`
// keeps ragged sizes within reach of the rungs that need aligned rows.
std::vector<std::string> edge_shapes() {
  return {"1x1x1", "1x1x1_align16", "1x67x31", "67x1x31", "37x53x1", "35x79x19", "35x79x19_align16",
          "100x100x100", "31x33x32_pad3", "65x63x17_offset1", "40x72x24_pad8_alpha0.5_beta-2",
          "33x20x9_pad1_offset3_alpha-1.5_beta1", "20x12x28_alpha0_beta0.25",
          "24x40x16_alpha0.3_beta0.7", "35x79x19_tn", "35x79x19_nt_pad2_beta1",
          "35x79x19_tt_align16_alpha2", "128x128x64", "127x129x63_align16",
          "129x255x65_align16_alpha2_beta0.5", "257x127x129", "3x5x4099", "264x520x328",
          "200x136x264_tn_beta1", "136x264x208_nt", "264x200x136_tt", "16x24x8200_align16",
          "30000x64x64", "1031x1033x521_align16",
          // Whole tiles, for the rungs that take nothing else.
          "64x96x32_pad32_alpha0.5_beta2", "128x256x64_alpha2_beta-1",
          "256x128x192_nt_pad16_alpha0.5_beta1", "512x256x256_pad16_alpha-0.5_beta2", "256x512x768",
          // Wide, and past the 65535 that a grid has along y and z.
          "24x4100x16", "65792x32x32", "32x65792x32", "32x32x65792",
          // Epilogues, also after a sum in parts.
          "33x20x9_offset1_bias", "40x72x32_nt_pad16_alpha0.5_beta1_bias_gelu",
          "136x264x208_nt_bias_gelu", "16x24x8208_bias_relu",
          // One long job for each block, and many short ones with rows that start in mid-sector.
          "200x184x2056_nt", "75x264x24_batch70", "3x136x8_batch140",
          // Batches.
          "35x79x19_pad3_batch3", "72x136x40_tn_batch4_shareda",
          "136x72x64_nt_pad16_beta1_batch5_sharedb_bias_relu", "197x64x197_batch3",
          "8x8x8_batch65537"};
}

std::string random_shape(std::uint64_t seed) {
  const auto size = [seed](int which) { return static_cast<int>(random_size(seed, which, 400)); };
  const std::uint64_t coins = mix(seed);
  return MatmulShape{.m = size(0),
                     .n = size(1),
                     .k = size(2),
                     .pad = static_cast<int>(coins >> 8 & 3),
                     .align = coins & 1 ? 16 : 1,
                     .alpha = coins & 2 ? 1.0F : -0.5F,
                     .beta = coins & 4 ? 0.0F : 2.0F}
      .text();
}

}  // namespace

Family matmul_family() {
  return {.name = "matmul",
          .shape_form = std::string(MatmulShape::kForm),
          .canonical_shape = [](std::string_view text) { return MatmulShape::parse(text).text(); },
          .gpu_shapes = {"1024x1024x1024", "4096x4096x4096"},
          .cpu_shapes = {"256x256x256", "1024x1024x1024"},
          .edge_shapes = edge_shapes(),
          .random_shape = random_shape,
          .columns = {"m", "n", "k"},
          .shape_from_row = matmul_shape_from_row,
          .ladders = matmul_ladders(),
          .race_shapes = {"35x79x19", "136x72x592_beta1"}};
}

}  // namespace rungs::harness
