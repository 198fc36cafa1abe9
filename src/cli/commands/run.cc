#include <csignal>
#include <set>
#include <utility>

#include "cli/commands/saving.h"
#include "cli/options.h"
#include "cli/output/activity.h"
#include "cli/output/console.h"
#include "cli/output/profile_report.h"
#include "cli/output/result_file.h"
#include "cli/output/result_text.h"
#include "cli/system/interruption.h"
#include "pipeline/answers/result_json.h"
#include "pipeline/recipe/model_recipe.h"

namespace edgeinfer {
namespace {

// Takes each inference from its inputs to the printed and saved answer.
class Runner {
 public:
  Runner(Session& session, const Options& options)
      : session_(session),
        options_(options),
        recipe_(session, options.pipeline),
        array_ranking_(recipe_.for_arrays, LabelsOrigin(), session.outputs()),
        picture_ranking_(recipe_.for_pictures, LabelsOrigin(), session.outputs()),
        feed_(session, options.pipeline, recipe_.for_pictures),
        activity_(recipe_.for_arrays.threshold),
        as_json_(options.json || feed_.is_live()) {
    if (recipe_.has_stored_flags) TellWhatTheModelCarries("recipe");
    if (!options.output.empty()) file_ = OpenResultFile(options.output, session, feed_, recipe_.for_pictures);
    if (options.profile) session.StartProfiling();
  }

  // Ctrl-C and a closed pipe are the usual ends of a stream.
  void RunAll() {
    try {
      while (const std::optional<Inference> inference = feed_.Next()) {
        RunOne(*inference);
        if (StdoutIsClosed() && (feed_.is_live() || !file_)) break;
        if (feed_.is_series()) ShowProgress(feed_.files_opened(), feed_.files().size());
      }
    } catch (const StreamStopped&) {
      if (!feed_.is_live()) throw;
    } catch (const Interrupted& stop) {
      if (stop.timed_out() || !feed_.is_live()) throw;
    }
    PrintToStdout(activity_.TakeReport());
    if (file_ && runs_ > 0) file_->Finish();
  }

  int Summarize(double load_ms) const {
    if (options_.profile && !as_json_ && runs_ > 0) PrintToStdout("\n" + DescribeProfile(session_.Profile(), runs_));
    const std::string ran = runs_ == 1 ? fmt::format("ran in {:.2f} ms", run_ms_)
                                       : fmt::format("ran {} times, in {:.2f} ms each,", runs_,
                                                     run_ms_ / static_cast<double>(std::max<int64_t>(runs_, 1)));
    Note("loaded in {:.1f} ms, {} on {} thread{}", load_ms, ran, session_.threads(),
         session_.threads() == 1 ? "" : "s");
    const size_t failed = feed_.files_failed() + refused_files_.size();
    if (failed > 0) Note("{} of {} files failed, as said above", failed, feed_.files().size());
    return failed == 0 ? kExitSuccess : kExitFailure;
  }

  // Of the first inference, if the model is to be saved.
  const std::vector<Tensor>& first_inputs() const { return first_inputs_; }

 private:
  std::string LabelsOrigin() const {
    return options_.pipeline.labels_file.empty() ? options_.model : options_.pipeline.labels_file;
  }

  void TellWhatTheModelCarries(const char* what) const {
    Note("{}: using the {} that it carries (flags override it, and --no-recipe ignores it)", options_.model, what);
  }

  // In a series, a file that the model cannot take, for its size perhaps, does not stop the others.
  std::optional<std::span<const Tensor* const>> Infer(const Inference& inference) {
    try {
      return RunInterruptibly(session_, inference.inputs, options_.timeout);
    } catch (const Error& error) {
      if (!feed_.is_series() || CtrlCPressed()) throw;
      for (const Item& item : inference.items) {
        if (refused_files_.insert(item.file).second) Note("{}: {}", item.file, error.what());
      }
      return std::nullopt;
    }
  }

  void RunOne(const Inference& inference) {
    const Stopwatch running;
    const std::optional<std::span<const Tensor* const>> tensors = Infer(inference);
    if (!tensors) return;
    run_ms_ += running.Milliseconds();
    const bool picture = inference.items[0].placement.has_value();
    if (runs_ == 0 && picture && recipe_.has_exporters_flags) TellWhatTheModelCarries("picture metadata");
    const RunResults results(session_, inference, *tensors, feed_.state(),
                             picture ? recipe_.for_pictures : recipe_.for_arrays,
                             picture ? picture_ranking_ : array_ranking_);
    if (runs_++ == 0) {
      if (results.is_decoded()) Note("{}", results.decoding);
      if (!options_.save_optimized.empty()) first_inputs_ = inference.inputs;
    }
    if (file_) file_->Add(results);
    if (file_ && !feed_.has_many_items()) std::exchange(file_, nullptr)->Finish();
    Show(results, inference.restarts);
    feed_.state().Keep(*tensors);
  }

  void Show(const RunResults& results, bool restarts) {
    if (as_json_) {
      Json::Members members = ResultsAsJson(results, feed_.is_series());
      if (options_.profile) members.emplace_back("profile", ProfileAsJson(session_.Profile(), runs_));
      return Print("{}", Json::Object(members).text());
    }
    if (!feed_.has_many_items()) return PrintToStdout(DescribeOutputs(results));
    if (restarts) PrintToStdout(activity_.TakeReport());
    activity_.Add(results);
    PrintToStdout(DescribeItems(results, feed_.is_series()));
  }

  Session& session_;
  const Options& options_;
  ModelRecipe recipe_;
  Ranking array_ranking_;
  Ranking picture_ranking_;
  Feed feed_;
  Activity activity_;
  bool as_json_;
  std::unique_ptr<ResultFile> file_;

  int64_t runs_ = 0;
  double run_ms_ = 0;
  std::set<std::string> refused_files_;
  std::vector<Tensor> first_inputs_;
};

}  // namespace

int RunCommand(const Options& options) {
  const Stopwatch loading;
  Session session(ModelSource::FromFile(options.model), options.session);
  const double load_ms = loading.Milliseconds();
  std::signal(SIGPIPE, SIG_IGN);
  std::optional<Runner> runner;
  try {
    const CtrlCScope ctrl_c;
    runner.emplace(session, options).RunAll();
  } catch (const StreamStopped&) {
    if (runner) throw;
    return kExitSuccess;  // Before the stream's first bytes.
  }
  if (!options.save_optimized.empty()) {
    const bool given = !options.pipeline.inputs.empty() && !runner->first_inputs().empty();
    PrintToStderr(
        SaveOptimized(session.source(), options, options.save_optimized, given ? &runner->first_inputs() : nullptr));
  }
  return runner->Summarize(load_ms);
}

}  // namespace edgeinfer
