// Trains y = x w through the C++ wrapper, across a checkpoint, and prints w.
#include <edgeinfer/train.hpp>

#include <cstdio>

static void Teach(ei::Trainer& trainer, int steps) {
  trainer.SetInput<float>(0, {2, 1}, {1, -1});
  trainer.SetTarget<float>({2, 1}, {3, -3});
  for (int step = 0; step < steps; ++step) trainer.Step();
}

int main(int /*argc*/, char** argv) try {
  ei_train_config config = ei::DefaultTrainConfig(EI_OPTIMIZER_SGD);
  config.loss = EI_LOSS_MSE;
  config.learning_rate = 0.25;
  ei::Trainer first(ei::Source::FromFile(argv[1]), config, ei::Trainer::Names{"w"});
  Teach(first, 1);
  first.SaveCheckpoint(argv[2]);
  ei::Trainer second = ei::Trainer::Resume(argv[2]);
  Teach(second, 1);
  second.Export(argv[3]);
  std::printf("%s %g after %d\n", second.NamesOf(EI_TRAIN_WEIGHTS)[0].c_str(), second.Read(EI_TRAIN_WEIGHTS, 0)[0],
              static_cast<int>(second.steps()));
  config.version = 0;
  const ei::Trainer refused(ei::Source::FromFile(argv[1]), config);
  return 1;
} catch (const ei::Error& error) {
  std::printf("status %d\n", static_cast<int>(error.status()));
  return 0;
}
