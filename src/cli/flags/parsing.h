// Ways to define a flag and to convert its text.
#pragma once

#include <CLI/CLI.hpp>

#include <functional>
#include <span>

#include "base/flags.h"
#include "base/text.h"

namespace edgeinfer {

// "200M" and "1.5GB" count in thousands, as our messages do, and "2GiB" in 1024s.
int64_t ParseBytes(std::string_view text);

// Takes one value each time that it is given, so that it cannot swallow the inputs after it.
void AddRepeatable(CLI::App& app, const char* name, std::vector<std::string>& values, const char* form,
                   const char* description);

// Every converted option goes through this one instance of CLI11's templates, which are large.
CLI::Option* AddParsed(CLI::App& app, const char* name, const std::string& form, const char* description,
                       const std::function<void(const std::string&)>& store);

template <typename Enum>
void AddChoice(CLI::App& app, const char* name, std::optional<Enum>& target, std::span<const std::string_view> choices,
               const char* description) {
  AddParsed(app, name, Join(choices, "|"), description,
            [&target, choices](const std::string& text) { target = static_cast<Enum>(ParseChoice(text, choices)); });
}

template <typename Number>
void AddNumber(CLI::App& app, const char* name, std::optional<Number>& target, const char* form,
               const char* description) {
  AddParsed(app, name, form, description, [&target](const std::string& text) { target = ParseValue<Number>(text); });
}

template <typename Number>
void AddNumbers(CLI::App& app, const char* name, std::vector<Number>& target, const char* form,
                const char* description) {
  AddParsed(app, name, form, description, [&target](const std::string& text) {
    for (const std::string_view part : Split(text, ',')) target.push_back(ParseValue<Number>(Trimmed(part)));
  });
}

void AddFlag(CLI::App& app, const FlagSyntax& syntax, const std::function<void(const std::string&)>& store);

template <typename Target>
void AddFlags(CLI::App& app, Flags<Target> flags, Target& target) {
  for (const Flag<Target>& flag : flags)
    AddFlag(app, flag.syntax, [&flag, &target](const std::string& text) { flag.set(target, text); });
}

// The heading in --help for the options that follow.
CLI::App& InGroup(CLI::App& app, const char* heading);

}  // namespace edgeinfer
