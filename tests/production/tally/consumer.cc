// Usage: consumer SAVED_MODEL. Prints what the model's signature makes of 4.
#include <iostream>

#include "tensorflow/cc/saved_model/loader.h"

int main(int, char** arguments) {
  tensorflow::SavedModelBundleLite model;
  std::vector<tensorflow::Tensor> outputs;
  auto status = tensorflow::LoadSavedModel({}, {}, arguments[1], {"serve"}, &model);
  if (status.ok()) {
    const auto& signature = model.GetSignatures().at("serving_default");
    status = model.GetSession()->Run({{signature.inputs().at("x").name(), tensorflow::Tensor(4.f)}},
                                     {signature.outputs().at("output_0").name()}, {}, &outputs);
  }
  if (!status.ok()) {
    std::cerr << status.ToString() << "\n";
    return 1;
  }
  std::cout << outputs[0].scalar<float>()() << "\n";
}
