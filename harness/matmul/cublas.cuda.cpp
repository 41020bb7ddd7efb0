// The GPU baseline, from cuBLASLt's candidates, and the FP64 reference product.
//
// cuBLAS is column-major, where a row-major matrix reads as its transpose. So it is asked for
// Cᵀ = Bᵀ Aᵀ: its first operand is our B.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <fmt/core.h>

#include <array>

#include "matmul/problem.hpp"
#include "matmul/vendors.hpp"
#include "rungs/harness/gpu.hpp"

namespace rungs::harness {
namespace {

constexpr std::size_t kWorkspaceBytes = std::size_t{128} << 20;
constexpr int kMostCandidates = 16;

void expect(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(fmt::format("cuBLAS: {}", cublasGetStatusString(status)));
}

cublasHandle_t blas() {
  static cublasHandle_t handle = [] {
    cublasHandle_t made = nullptr;
    expect(cublasCreate(&made));
    expect(cublasSetStream(made, gpu::stream()));
    return made;
  }();
  return handle;
}

// A cuBLAS handle contains a cuBLASLt one.
cublasLtHandle_t lt() { return reinterpret_cast<cublasLtHandle_t>(blas()); }

cublasOperation_t operation(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

cublasLtMatrixLayoutOpaque_t layout_of(const View& view) {
  cudaDataType_t type = CUDA_R_32F;
  if (view.element == Element::bf16) type = CUDA_R_16BF;
  if (view.element == Element::f16) type = CUDA_R_16F;
  if (view.element == Element::e4m3) type = CUDA_R_8F_E4M3;
  cublasLtMatrixLayoutOpaque_t layout{};
  expect(cublasLtMatrixLayoutInit(&layout, type, view.columns, view.rows, view.stride));
  return layout;
}

std::uint32_t alignment_of(const View& view) {
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(view.data) | 256;
  return bits & -bits;
}

// Plain data, which each candidate's launcher copies.
struct Product {
  explicit Product(const MatmulProblem& problem)
      : args(problem.args_as<Untyped>()),
        a(layout_of(problem.inputs()[0].view())),
        b(layout_of(problem.inputs()[1].view())),
        c(layout_of(problem.output().view())) {
    const bool tf32 = problem.type() == MatmulType::tf32;
    expect(cublasLtMatmulDescInit(
        &description, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, operation(args.transpose_b));
    set(CUBLASLT_MATMUL_DESC_TRANSB, operation(args.transpose_a));
    if (args.scale_a) {
      set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, args.scale_b);
      set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, args.scale_a);
    }
  }

  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    const auto* bytes = static_cast<const void*>(&value);
    expect(cublasLtMatmulDescSetAttribute(&description, attribute, bytes, sizeof(Value)));
  }

  matmul::Arguments<Untyped> args;
  cublasLtMatrixLayoutOpaque_t a;
  cublasLtMatrixLayoutOpaque_t b;
  cublasLtMatrixLayoutOpaque_t c;
  cublasLtMatmulDescOpaque_t description{};
};

cublasLtMatmulPreferenceOpaque_t preference_for(const Problem& problem) {
  cublasLtMatmulPreferenceOpaque_t preference{};
  expect(cublasLtMatmulPreferenceInit(&preference));
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    expect(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value));
  };
  const View& c = problem.output().view();
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(problem.inputs()[1].view()));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(problem.inputs()[0].view()));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(c));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(c));
  if (c.element != Element::f32) {
    // Equal precision: the parts of a split K may not be rounded to the output's type.
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  }
  return preference;
}

}  // namespace

std::vector<Launcher> bind_cublas(Problem& problem) {
  Product product(dynamic_cast<const MatmulProblem&>(problem));
  if (product.args.beta != 0 && problem.output().view().element != Element::f32) {
    throw Declined{"some of its kernels round to 16 bits before they add beta * C"};
  }
  auto preference = preference_for(problem);
  std::array<cublasLtMatmulHeuristicResult_t, kMostCandidates> found{};
  int count = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(lt(), &product.description, &product.b, &product.a, &product.c,
                                     &product.c, &preference, found.size(), found.data(), &count);
  if (status != CUBLAS_STATUS_SUCCESS || count == 0) {
    throw Declined{"cuBLASLt has no kernel for this type, layout and alignment"};
  }
  std::vector<Launcher> candidates;
  for (const auto& choice : std::span(found).first(count)) {
    const auto launch = [product, choice](void* workspace, Stream stream) mutable {
      const auto& args = product.args;
      expect(cublasLtMatmul(lt(), &product.description, &args.alpha, args.b, &product.b, args.a,
                            &product.a, &args.beta, args.c, &product.c, args.c, &product.c,
                            &choice.algo, workspace, choice.workspaceSize, stream));
    };
    candidates.push_back({launch, choice.workspaceSize});
  }
  return candidates;
}

std::string cublas_version() {
  const std::size_t version = cublasLtGetVersion();
  return fmt::format("cuBLASLt {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

void cublas_product_f64(const MatmulShape& shape, const Tensor& a, const Tensor& b,
                        const Tensor& c) {
  const double one = 1;
  const double zero = 0;
  expect(cublasDgemm_64(blas(), operation(shape.transpose_b), operation(shape.transpose_a), shape.n,
                        shape.m, shape.k, &one, b.data<double>(), b.view().stride, a.data<double>(),
                        a.view().stride, &zero, c.data<double>(), shape.n));
}

}  // namespace rungs::harness
