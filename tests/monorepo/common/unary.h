#pragma once

// Old spellings, which new releases have dropped.
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/public/version.h"
#include "third_party/eigen3/unsupported/Eigen/CXX11/Tensor"

#ifdef TF_VERSION_INTEGER
static_assert(TF_MAJOR_VERSION * 1000 + TF_MINOR_VERSION * 10 + TF_PATCH_VERSION ==
                  TF_VERSION_INTEGER,
              "the version macros are wrong");
#endif
#if TF_MAJOR_VERSION == 2
#include "tensorflow/compiler/xla/tsl/platform/macros.h"
#include "tensorflow/tsl/platform/status.h"
#include "xla/tsl/platform/mutex.h"
#endif

template <float (*Function)(float)>
struct Unary : tensorflow::OpKernel {
  using OpKernel::OpKernel;

  void Compute(tensorflow::OpKernelContext* context) override {
    tensorflow::Tensor* y = nullptr;
    OP_REQUIRES_OK(context, context->allocate_output(0, {}, &y));
    y->scalar<float>()() = Function(context->input(0).scalar<float>()());
  }
};
