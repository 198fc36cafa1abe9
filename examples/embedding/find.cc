// usage: find MODEL PICTURE [FLAG...]
#include <edgeinfer/pipeline.hpp>

#include <cstdio>

int main(int argc, char* argv[]) try {
  if (argc < 3) throw std::runtime_error("usage: find MODEL PICTURE [FLAG...]");
  ei::Pipeline pipeline(argv[1], {argv + 3, argv + argc});
  for (const ei::Finding& found : pipeline(argv[2])) std::printf("%s %.2f\n", found.label.c_str(), found.score);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
