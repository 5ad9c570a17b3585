#pragma once

#include "case_file/case_file.hpp"
#include "laws/terms.hpp"

namespace loadproof::laws {

// Three laws for each quantity of each format that is claimed, named like "gguf.bank_bytes.exact".
[[nodiscard]] std::vector<Law> quantity_laws(const Capabilities& can);

// Usually a subject in this process gets the laws that look into it, and another process those of its quantities.
enum class Reach : std::uint8_t { usual, all_that_apply };

[[nodiscard]] std::vector<Law> laws_for(const Subject& subject, Reach reach = Reach::usual);

// A manifest with the MODEL that another process is given, if that is the same model: the folder of safetensors, or the
// first part of a GGUF.
[[nodiscard]] Case as_named_outside(Case example);

// Of all that is claimed, the terms that a stored case is put in: a finding's own, or else those that ask most of it.
[[nodiscard]] Terms terms_for(const cases::CaseFile& file, const Capabilities& can);

// A stored case as another process would meet it, without what only our own flags can ask.
[[nodiscard]] Case as_asked_outside(Case example, const Terms& terms);

}  // namespace loadproof::laws
