#include <csignal>
#include <utility>

#include "cli/commands/saving.h"
#include "cli/output/activity.h"
#include "cli/output/console.h"
#include "cli/output/profile_report.h"
#include "cli/output/result_file.h"
#include "cli/output/result_text.h"
#include "cli/system/interruption.h"
#include "pipeline/answers/answer_json.h"
#include "pipeline/pipeline.h"

namespace edgeinfer {
namespace {

// Prints and saves each of the pipeline's answers.
class Runner {
 public:
  Runner(Session& session, const Options& options)
      : session_(session),
        options_(options),
        pipeline_(session, *options.pipeline),
        feed_(pipeline_.feed()),
        activity_(pipeline_.recipe().threshold),
        as_json_(options.json || feed_.is_stream()) {
    InputFiles inputs(options);
    inputs.RequireNotAmong(options.save_optimized);
    for (const ModelFile& file : session.model()->files()) inputs.Add(file.path);
    if (!options.output.empty()) file_ = OpenResultFile(options, session, pipeline_, std::move(inputs));
    if (options.profile) session.StartProfiling();
  }

  // Ctrl-C and a closed pipe are the usual ends of a stream.
  void RunAll() {
    try {
      ended_ = TakeAll();
    } catch (const StreamStopped&) {
      if (!feed_.is_live()) throw;
    } catch (const Interrupted& stop) {
      if (stop.timed_out() || !feed_.is_live()) throw;
    }
    PrintToStdout(activity_.TakeReport());
    if (file_ && pipeline_.runs() > 0) file_->Finish();
  }

  int Summarize(double load_ms) const {
    const int64_t runs = pipeline_.runs();
    const double each_ms = pipeline_.run_milliseconds() / static_cast<double>(std::max<int64_t>(runs, 1));
    if (options_.profile && !as_json_ && runs > 0) PrintToStdout("\n" + DescribeProfile(session_.Profile(), runs));
    const std::string ran = runs == 1 ? fmt::format("ran in {:.2f} ms", each_ms)
                                      : fmt::format("ran {} times, in {:.2f} ms each,", runs, each_ms);
    Note("loaded in {:.1f} ms, {} on {} thread{}", load_ms, ran, session_.threads(),
         session_.threads() == 1 ? "" : "s");
    const size_t failed = pipeline_.files_failed();
    if (failed > 0) Note("{} of {} files failed, as said above", failed, feed_.files().size());
    const int64_t damaged = feed_.damaged_frames();
    if (damaged > 0) Note("{} damaged frame(s) were skipped, as said above", damaged);
    // Stopping a service is no failure, whatever its camera did meanwhile.
    return failed == 0 && (damaged == 0 || !ended_) ? kExitSuccess : kExitFailure;
  }

  // Of the first inference, if the model is to be saved.
  const std::vector<Tensor>& first_inputs() const { return first_inputs_; }

 private:
  // Returns whether the input ended.
  bool TakeAll() {
    while (const std::optional<Answers> answers = pipeline_.Next()) {
      Take(*answers);
      if (StdoutIsClosed() && (feed_.is_stream() || !file_)) return false;
      if (feed_.is_series()) ShowProgress(feed_.files_opened(), feed_.files().size());
    }
    return true;
  }

  // The file comes first, so that whatever has been printed is saved.
  void Take(const Answers& answers) {
    if (pipeline_.runs() == 1 && !options_.save_optimized.empty()) first_inputs_ = pipeline_.inputs();
    const PipelineOptions& flags = *options_.pipeline;
    const bool only_for_summary = flags.recipe.threshold && !flags.only_changes && !answers.is_decoded() &&
                                  answers.outputs[0].tensor.count() == answers.item_count();
    if (as_json_ && only_for_summary && options_.save_optimized.empty())
      throw UsageError("--threshold shapes the summary of a recording, but JSON lines hold every value; leave it out");
    if (file_) file_->Add(answers);
    if (file_ && !feed_.has_many_items()) std::exchange(file_, nullptr)->Finish();
    Show(answers);
  }

  void Show(const Answers& answers) {
    if (as_json_) {
      Json::Members members = AnswersAsJson(answers, feed_.is_series());
      if (options_.profile) members.emplace_back("profile", ProfileAsJson(session_.Profile(), pipeline_.runs()));
      return Print("{}", Json::Object(members).text());
    }
    if (!feed_.has_many_items()) return PrintToStdout(DescribeOutputs(answers));
    if (answers.restarts) PrintToStdout(activity_.TakeReport());
    if (!options_.pipeline->only_changes) activity_.Add(answers);
    PrintToStdout(DescribeItems(answers, feed_.is_series()));
  }

  Session& session_;
  const Options& options_;
  Pipeline pipeline_;
  const Feed& feed_;
  Activity activity_;
  bool as_json_;
  bool ended_ = false;
  std::unique_ptr<ResultFile> file_;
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
    const bool given = !options.inputs.empty() && !runner->first_inputs().empty();
    PrintToStderr(
        SaveOptimized(session.source(), options, options.save_optimized, given ? &runner->first_inputs() : nullptr));
  }
  return runner->Summarize(load_ms);
}

}  // namespace edgeinfer
