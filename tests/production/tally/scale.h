#pragma once

#include <string>

#include "tally/settings.pb.h"
#include "tensorflow/core/framework/op_kernel.h"

inline void ReadFactor(tensorflow::OpKernelConstruction* context, float* factor) {
  std::string text;
  tally::Settings settings;
  OP_REQUIRES_OK(context, context->GetAttr("settings", &text));
  OP_REQUIRES(context, settings.ParseFromString(text), absl::InvalidArgumentError("No Settings."));
  *factor = settings.factor().value();
}
