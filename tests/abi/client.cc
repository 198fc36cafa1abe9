// Built by test_abi.py with another libstdc++ than the library's. It takes the arguments of client.c.
#include <edgeinfer/edgeinfer.hpp>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const ei::Source source = ei::Source::FromFile(argv[1]);
  source.SaveOptimized(argv[2]);
  const ei::Model model(source);
  ei::Session session(model);
  try {
    session.SetInput<int32_t>(0, {1}, {1});
    return 1;
  } catch (const ei::Error& error) {
    if (std::string(error.what()).find("'" + model.inputs().at(0).name + "' must be float32") == std::string::npos)
      throw;
  }
  session.SetInput<float>(0, {3}, {1, 2, 3});
  session.Run();
  const std::vector<float> y = session.Output<float>(0);
  std::printf("%g %g %g\n", y.at(0), y.at(1), y.at(2));
}
