#include "support/graph_text.h"

#include <cctype>
#include <map>
#include <random>

namespace edgeinfer {
namespace {

using Scope = std::map<std::string, Value*>;

std::optional<DType> TypeNamed(const std::string& name) {
  for (int code = 1; code < static_cast<int>(DType::kSequence); ++code) {
    if (ToString(static_cast<DType>(code)) == name) return static_cast<DType>(code);
  }
  return std::nullopt;
}

bool IsNumber(const std::string& word) {
  return std::isdigit(word[0]) != 0 || word[0] == '-' || word == "inf" || word == "nan";
}
bool IsReal(const std::string& word) { return word.find_first_of(".en") != std::string::npos; }

class Parser {
 public:
  explicit Parser(std::string_view text) {
    const auto in_word = [](char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-'; };
    for (size_t i = 0, end = 0; i < text.size(); i = end) {
      end = text[i] == '\'' ? text.find('\'', i + 1) + 1 : i + 1;
      while (in_word(text[i]) && end < text.size() && in_word(text[end])) ++end;
      if (std::isspace(text[i]) == 0) words_.emplace_back(text.substr(i, end - i));
    }
    words_.insert(words_.end(), 2, "<end>");
  }

  Model Parse() && {
    model_.ir_version = 9;
    model_.opsets[""] = 17;
    ParseGraph(*model_.graph, {});
    Expect("<end>");
    return std::move(model_);
  }

 private:
  const std::string& Peek(size_t ahead = 0) const { return words_.at(next_ + ahead); }
  std::string Take() { return words_.at(next_++); }
  bool Accept(std::string_view word) { return Peek() == word && ++next_ > 0; }
  void Expect(std::string_view word) {
    Require(Accept(word), "graph text: expected '{}', found '{}' after '{}'", word, Peek(), words_[next_ - 1]);
  }

  std::vector<std::string> TakeList(std::string_view close) {
    std::vector<std::string> items;
    for (; !Accept(close); Accept(",")) items.push_back(Take());
    return items;
  }

  ValueInfo ParseType(const std::string& name) {
    ValueInfo info{.name = name, .dtype = TypeNamed(Take()).value()};
    if (!Accept("[")) return info;
    info.shape.emplace();
    for (const std::string& dim : TakeList("]"))
      info.shape->push_back(IsNumber(dim) ? DeclaredDim{std::stoll(dim)} : DeclaredDim{std::nullopt, dim});
    return info;
  }

  Tensor ParseValues(const ValueInfo& info) {
    Shape shape;
    for (const DeclaredDim& dim : info.shape.value()) shape.push_back(dim.size.value());
    Tensor tensor = RandomTensor(info.dtype, shape, ++seed_);
    if (Accept("*")) {
      const double factor = std::stod(Take());
      for (int64_t i = 0; i < tensor.count(); ++i) tensor.SetReal(i, factor * tensor.Real(i));
    }
    if (!Accept("{")) return tensor;
    const std::vector<std::string> values = TakeList("}");
    for (int64_t i = 0; i < tensor.count(); ++i) {
      const std::string& value = values[static_cast<size_t>(i) % values.size()];
      IsReal(value) ? tensor.SetReal(i, std::stod(value)) : tensor.SetInteger(i, std::stoll(value));
    }
    return tensor;
  }

  AttributeValue ParseAttribute() {
    if (TypeNamed(Peek())) return ParseValues(ParseType(""));
    const std::string word = Take();
    if (word[0] == '\'') return word.substr(1, word.size() - 2);
    if (word != "[") return IsReal(word) ? AttributeValue(std::stof(word)) : AttributeValue(int64_t{std::stoll(word)});
    std::vector<int64_t> ints;
    std::vector<float> floats;
    std::vector<std::string> strings;
    for (const std::string& item : TakeList("]")) {
      item[0] == '\'' ? strings.push_back(item.substr(1, item.size() - 2))
      : IsReal(item)  ? floats.push_back(std::stof(item))
                      : ints.push_back(std::stoll(item));
    }
    return !strings.empty() ? AttributeValue(strings) : !floats.empty() ? AttributeValue(floats) : AttributeValue(ints);
  }

  Node& ParseCall(Graph& graph, const Scope& scope) {
    const std::string type = Take();
    const size_t dot = type.rfind('.');
    Node& node = graph.AddNode();
    node.op_type = type.substr(dot + 1);
    node.domain = dot == std::string::npos ? "" : type.substr(0, dot);
    node.opset = model_.opsets.emplace(node.domain, 1).first->second;
    for (bool open = Accept("<"); open && !Accept(">"); Accept(",")) {
      const std::string name = Take();
      Expect("=");
      if (Accept("{")) {
        ParseGraph(node.AddSubgraph(name), scope);
        Expect("}");
      } else {
        node.SetAttribute(name, ParseAttribute());
      }
    }
    for (Expect("("); !Accept(")"); Accept(",")) {
      Value* input = ParseExpression(graph, scope);
      node.SetInput(node.input_count(), input);
    }
    graph.MoveToEnd(node);
    return node;
  }

  Value* ParseExpression(Graph& graph, const Scope& scope) {
    if (Accept("_")) return nullptr;
    if (scope.contains(Peek())) return scope.at(Take());
    if (TypeNamed(Peek())) return &graph.AddConstant("c", ParseValues(ParseType("")));
    if (IsNumber(Peek())) return &graph.AddConstant("c", Tensor::Scalar(DType::kFloat32, std::stod(Take())));
    if (Peek() == "[")
      return &graph.AddConstant("c", Tensor::FromInts(std::get<std::vector<int64_t>>(ParseAttribute())));
    return &ParseCall(graph, scope).AddOutput("t");
  }

  void ParseAssignment(Graph& graph, Scope& scope) {
    const std::vector<std::string> names = TakeList("=");
    if (names.size() == 1) {
      Value* value = ParseExpression(graph, scope);
      (scope[names[0]] = value)->name = names[0];
      return;
    }
    Node& node = ParseCall(graph, scope);
    for (const std::string& name : names)
      name == "_" ? node.AddOmittedOutput() : void(scope[name] = &node.AddOutput(name));
  }

  void ParseGraph(Graph& graph, Scope scope) {
    for (; !Accept("return"); Expect(";")) {
      if (Accept("opset")) {
        model_.opsets[""] = std::stoll(Take());
      } else if (Peek() == "input" || Peek() == "default") {
        const bool has_default = Take() == "default";
        const ValueInfo info = ParseType(Take());
        scope[info.name] = &graph.AddInput(info, has_default ? ParseValues(info) : Tensor());
      } else {
        ParseAssignment(graph, scope);
      }
    }
    do {
      graph.AddOutput(*ParseExpression(graph, scope), {.name = fmt::format("out{}", graph.outputs().size())});
    } while (Accept(","));
  }

  std::vector<std::string> words_;
  size_t next_ = 0;
  unsigned seed_ = 100;
  Model model_;
};

}  // namespace

Model ParseModel(std::string_view text) { return Parser(text).Parse(); }

Tensor RandomTensor(DType dtype, const Shape& shape, unsigned seed) {
  std::mt19937 engine(seed);
  Tensor tensor(dtype, shape);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const auto draw = static_cast<int64_t>(engine() >> 8);
    IsFloat(dtype) ? tensor.SetReal(i, static_cast<double>(draw) * 0x1p-23 - 1)
                   : tensor.SetInteger(i, dtype == DType::kBool        ? draw % 2
                                          : tensor.element_size() == 1 ? draw
                                                                       : draw % 16 - 8);
  }
  return tensor;
}

}  // namespace edgeinfer
