#include <yaml.h>

#include "tally/settings.pb.h"
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "third_party/numbers.h"

REGISTER_OP("TallyReport")
    .Attr("start: int = 0")
    .Output("sum: int32")
    .Output("text: string")
    .SetShapeFn(tensorflow::shape_inference::UnknownShape);

namespace {

class Kernel : public tensorflow::OpKernel {
 public:
  explicit Kernel(tensorflow::OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("start", &start_));
  }

  void Compute(tensorflow::OpKernelContext* context) override {
    const int sum = start_ + Vendored() + Archive() + Shared() + Driver() + Licence();
    const std::string name(tally::Settings().GetTypeName());
    context->set_output(0, tensorflow::Tensor(sum));
    context->set_output(1, tensorflow::Tensor(name + " " + yaml_get_version_string()));
  }

 private:
  int start_ = 0;
};

REGISTER_KERNEL_BUILDER(Name("TallyReport").Device(tensorflow::DEVICE_CPU), Kernel);

}  // namespace
