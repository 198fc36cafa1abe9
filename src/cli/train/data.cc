#include "cli/train/data.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>

#include "base/parse.h"
#include "base/text.h"
#include "cli/output/console.h"
#include "media/array/npz.h"
#include "media/table/table_values.h"
#include "pipeline/batch_axis.h"
#include "pipeline/inputs/feed.h"
#include "pipeline/inputs/folder.h"
#include "pipeline/recipe/model_recipe.h"
#include "runtime/input_binding.h"

namespace edgeinfer {
namespace {

bool InNaturalOrder(const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; }

// Takes the first `count` items of an inference's inputs.
void AppendInputs(Examples& examples, const Inference& inference, const Session& session, int64_t first,
                  int64_t count) {
  const std::vector<size_t> required = RequiredInputs(session);
  Require(!inference.batched_inputs.empty(), "the model's input has no batch axis for its items to go along");
  for (size_t k = 0; k < required.size(); ++k) {
    const Tensor& tensor = inference.inputs[required[k]];
    RowStore& store = examples.inputs[k];
    if (std::ranges::count(inference.batched_inputs, required[k]) > 0) {
      RequireFinite(EntriesOf(tensor, first, count), store.size());
      store.Append(EntriesOf(tensor, first, count));
    } else if (!store.is_shared()) {
      store.SetShared(tensor.Clone());
    }
  }
}

Recipe RecipeForTraining(const Session& session, const PipelineOptions& options) {
  Recipe recipe = ModelRecipe(session, options).for_pictures;
  Require(recipe.state.empty(), "its recipe feeds a state back from one inference to the next, which training cannot");
  return recipe;
}

// ---- Tables ----

std::vector<size_t> TargetColumns(const Table& table, const DataRequest& request) {
  std::vector<std::string> chosen;
  if (!request.options.target_column.empty()) {
    for (const std::string_view part : Split(request.options.target_column, ',')) chosen.emplace_back(Trimmed(part));
  }
  for (const char* usual : {"target", "label", "class"}) {
    if (chosen.empty() && table.HasColumn(usual)) chosen = {usual};
  }
  if (!chosen.empty()) return table.FindColumns(chosen);
  Note("{}: the last column is taken for the target (change with --target)", request.options.data);
  return {table.form().column_count - 1};
}

// Where they come first, a range also fits a later table that has no header.
std::vector<std::string> OtherColumns(const TableForm& form, const std::vector<size_t>& targets) {
  std::vector<std::string> names;
  size_t end = 0;
  for (size_t column = 0; column < form.column_count; ++column) {
    const std::string name = column < form.header.size() ? form.header[column] : "";
    const bool numbers_the_rows = column == 0 && !form.header.empty() && name.empty();
    if (numbers_the_rows || std::ranges::count(targets, column) > 0) continue;
    names.push_back(name.empty() ? std::to_string(column + 1) : name);
    end = column + 1;
  }
  Require(!names.empty(), "it has no column beside the target");
  return end == names.size() ? std::vector{fmt::format("1-{}", end)} : names;
}

// Names become class numbers: their places among the model's own labels if it has them all, and else in their order.
void StoreNamedClasses(const std::vector<std::string>& names, const std::vector<size_t>& rows, const Labels& known,
                       TrainingData& data) {
  const std::set<std::string> own(known.begin(), known.end());
  const bool all_known = std::ranges::all_of(names, [&](const std::string& name) { return own.contains(name); });
  data.labels = all_known ? known : names;
  if (!all_known) std::ranges::sort(data.labels, InNaturalOrder);
  std::map<std::string, int64_t> numbers;
  for (size_t k = 0; k < data.labels.size(); ++k) numbers.emplace(data.labels[k], k);
  for (const size_t row : rows) data.examples.target.Append(Tensor::FromInts({&numbers[names[row]], 1}));
}

// One column whose first cell is not a number holds the names of classes.
void ReadTargets(const DataRequest& request, const Recipe& recipe, TrainingData& data) {
  ByteStream stream(request.options.data);
  Table table(stream, {.holds_text = false});
  const std::vector<size_t> columns = TargetColumns(table, request);
  data.columns = recipe.columns.empty() ? OtherColumns(table.form(), columns) : recipe.columns;
  for (const size_t column : table.FindColumns(data.columns))
    Require(std::ranges::count(columns, column) == 0,
            "column {} is both an input and the target; change --columns or --target", column + 1);
  TableValues numbers(table, columns, DType::kFloat32);
  Tensor value(DType::kFloat32, {1, std::ssize(columns)});
  std::optional<bool> has_names;
  std::map<std::string, size_t> index_of;
  std::vector<std::string> names;
  std::vector<size_t> named_rows;
  while (const std::optional<Record> row = table.NextRow(/*position_matters=*/false)) {
    const std::string cell(columns[0] < row->cells.size() ? Trimmed(row->cells[columns[0]]) : "");
    Require(!cell.empty(), "{}: the target is missing", table.Place(row->line, columns[0]));
    if (!has_names) has_names = columns.size() == 1 && CountNumbers({.cells = {cell}, .width = 1}) == 0;
    data.lines.push_back(row->line);
    if (*has_names) {
      const auto [entry, is_new] = index_of.try_emplace(cell, names.size());
      if (is_new) names.push_back(cell);
      named_rows.push_back(entry->second);
      continue;
    }
    numbers.Store(*row, value, 0);
    for (int64_t k = 0; k < value.count(); ++k)
      Require(std::isfinite(value.Real(k)), "{}: the target is not a finite number",
              table.Place(row->line, columns[ToSize(k)]));
    data.examples.target.Append(value);
  }
  if (!names.empty()) StoreNamedClasses(names, named_rows, recipe.labels, data);
}

// ---- Arrays ----

// The array for each required input: the one of its name, or the only one beside the target.
std::vector<std::string> ArraysFor(const std::vector<std::string>& arrays, const Session& session) {
  const std::vector<size_t> required = RequiredInputs(session);
  Require(std::ranges::count(arrays, "target") > 0,
          "it has no array 'target', only {}; save it with numpy.savez(path, {}=..., target=...)", Join(arrays, ", "),
          required.empty() ? "x" : session.inputs()[required[0]].name);
  if (required.size() == 1 && arrays.size() == 2) return {arrays[arrays[0] == "target" ? 1 : 0]};
  std::vector<std::string> names;
  for (const size_t i : required) {
    names.push_back(session.inputs()[i].name);
    Require(std::ranges::count(arrays, names.back()) > 0, "it has no array for the input '{}', only {}", names.back(),
            Join(arrays, ", "));
  }
  return names;
}

// NumPy makes float64 and int64 unless it is told otherwise. Pixels as integers would need a scale, which is not ours
// to guess.
Tensor InTypeOf(const InputInfo& input, const Tensor& rows) {
  if (input.dtype == DType::kUndefined || input.dtype == rows.dtype()) return rows;
  const bool both_floats = IsFloat(input.dtype) && IsFloat(rows.dtype());
  const bool both_integers = kIntegers.contains(input.dtype) && kIntegers.contains(rows.dtype());
  Require(both_floats || (both_integers && rows.ConvertedTo(input.dtype).ConvertedTo(rows.dtype()) == rows),
          "it is {}, but the input '{}' is {}; convert it, and scale it as the model expects", rows.dtype(), input.name,
          input);
  return rows.ConvertedTo(input.dtype);
}

}  // namespace

std::vector<size_t> RequiredInputs(const Session& session) {
  std::vector<size_t> required;
  for (size_t i = 0; i < session.inputs().size(); ++i) {
    if (!session.inputs()[i].has_default) required.push_back(i);
  }
  return required;
}

Examples NoExamples(const DataRequest& request) {
  const RowStore empty(request.spill_folder);
  return {std::vector(RequiredInputs(request.session).size(), empty), empty};
}

void RequireFinite(const Tensor& rows, int64_t first_row) {
  const float* floats = rows.dtype() == DType::kFloat32 ? rows.data<float>() : nullptr;
  for (int64_t i = 0; IsFloat(rows.dtype()) && i < rows.count(); ++i) {
    if (std::isfinite(floats != nullptr ? floats[i] : rows.Real(i))) continue;
    Fail("item {} holds {}; remove or repair it", first_row + i / (rows.count() / rows.dim(0)), rows.Real(i));
  }
}

ClassFolders::ClassFolders(const std::string& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    // Archives made on a Mac hold the second.
    if (std::error_code ignored; entry->is_directory(ignored) && !name.starts_with('.') && name != "__MACOSX")
      names.push_back(name);
  }
  Require(!error, "{}: cannot list it: {}", folder, error.message());
  Require(names.size() >= 2,
          "{}: it needs a subfolder of pictures or sounds for each of at least two classes, but has {}", folder,
          names.size());
  std::ranges::sort(names, InNaturalOrder);
  for (const std::string& name : names) {
    paths.push_back(std::filesystem::path(folder) / name);
    InContext([&] { return fmt::format("the class '{}'", name); }, [&] { ListFolder(paths.back(), {}); });
  }
}

FolderData ReadClassFolders(const ClassFolders& folders, const DataRequest& request, bool keeps_items) {
  PipelineOptions options = request.pipeline;
  options.inputs = folders.paths;
  options.batch = 0;
  std::map<std::string, std::pair<int64_t, int64_t>> class_and_group;
  for (size_t label = 0; label < folders.paths.size(); ++label) {
    for (const std::string& file : ListFolder(folders.paths[label], {}))
      class_and_group.try_emplace(file, label, class_and_group.size());
  }
  const RowStore empty(request.spill_folder);
  FolderData data{{{empty}, empty}, keeps_items ? std::optional(NoExamples(request)) : std::nullopt};
  Feed feed(request.session, options, RecipeForTraining(request.session, options));
  double first_seconds = 0;
  while (const std::optional<Inference> inference = feed.Next()) {
    ShowProgress(feed.files_opened(), feed.files().size());
    if (feed.files_failed() > 0) continue;  // The rest are read only to name every bad file at once.
    const Tensor features = *InContext([&] { return inference->items[0].file; },
                                       [&] { return options.Run(request.session, inference->inputs)[0]; });
    for (int64_t k = 0; k < std::ssize(inference->items); ++k) {
      const Item& item = inference->items[ToSize(k)];
      const auto [label, group] = class_and_group.at(item.file);
      // The last window of a recording may be mostly the silence that fills it up.
      const double seconds = item.end.value_or(0) - item.start.value_or(0);
      if (data.features.groups.empty() || data.features.groups.back() != group) first_seconds = seconds;
      if (seconds < first_seconds / 2) continue;
      InContext([&] { return item.file; },
                [&, &label = label, &group = group] {
                  Require(features.dim(0) == inference->batch_size,
                          "the model's last layer gets {}, which is not one row per item", features);
                  RequireFinite(EntriesOf(features, k, 1), data.features.target.size());
                  data.features.inputs[0].Append(EntriesOf(features, k, 1));
                  if (data.items) AppendInputs(*data.items, *inference, request.session, k, 1);
                  data.features.target.Append(Tensor::FromInts({&label, 1}));
                  data.features.groups.push_back(group);
                });
    }
  }
  Require(feed.files_failed() == 0, "{}: {} of its files cannot be used, as said above; remove or replace them",
          request.options.data, feed.files_failed());
  if (data.items) {
    data.items->target = data.features.target;
    data.items->groups = data.features.groups;
  }
  return data;
}

TrainingData ReadTable(const DataRequest& request) {
  const std::string& path = request.options.data;
  TrainingData data{NoExamples(request)};
  PipelineOptions options = request.pipeline;
  Recipe recipe = RecipeForTraining(request.session, options);
  Require(!recipe.window, "{}: windows over a table's rows have no single target; give a .npz file", path);
  InContext([&] { return path; }, [&] { ReadTargets(request, recipe, data); });
  options.inputs = {path};
  options.batch = 0;
  // Several inputs find their columns by name.
  if (data.examples.inputs.size() > 1) data.columns.clear();
  options.recipe.columns = recipe.columns = data.columns;
  Feed feed(request.session, options, recipe);
  size_t rows = 0;
  while (const std::optional<Inference> inference = feed.Next()) {
    for (int64_t k = 0; k < std::ssize(inference->items); ++k, ++rows) {
      const int64_t line = inference->items[ToSize(k)].line.value_or(0);
      InContext([&] { return fmt::format("{}: line {}", path, line); },
                [&] {
                  Require(rows < data.lines.size() && data.lines[rows] == line, "it has no target");
                  AppendInputs(data.examples, *inference, request.session, k, 1);
                });
    }
  }
  Require(rows == data.lines.size(),
          "{}: the model takes the whole table as one item, so its rows cannot train it; give a .npz file", path);
  return data;
}

TrainingData ReadArrays(const DataRequest& request) {
  const std::string& path = request.options.data;
  TrainingData data{NoExamples(request)};
  InContext([&] { return path; },
            [&] {
              NpzFile file(path);
              const std::vector<size_t> required = RequiredInputs(request.session);
              const std::vector<std::string> names = ArraysFor(file.names(), request.session);
              RowStore& target = data.examples.target;
              file.ReadInBlocks("target", [&](const Tensor& rows) {
                Require(rows.rank() > 0, "it is one number, but needs one entry for each item");
                RequireFinite(rows, target.size());
                target.Append(rows);
              });
              for (size_t k = 0; k < names.size(); ++k) {
                RowStore& store = data.examples.inputs[k];
                file.ReadInBlocks(names[k], [&](const Tensor& block) {
                  Require(!request.pipeline.cancelled(), "reading was cancelled");
                  const Tensor rows = InTypeOf(request.session.inputs()[required[k]], block);
                  if (rows.rank() == 0) return store.SetShared(rows);
                  RequireFinite(rows, store.size());
                  store.Append(rows);
                });
                Require(store.is_shared() || store.size() == target.size(), "'{}' has {} items, but 'target' has {}",
                        names[k], store.size(), target.size());
              }
            });
  return data;
}

}  // namespace edgeinfer
