// Some of torch's operations read a count from the GPU, and allocate by it. That count is made up here, so whatever
// follows may take far less than on a real card.
#include <dlfcn.h>
#include <execinfo.h>

#include <map>
#include <span>

#include "driver/driver.hpp"

namespace loadproof::stand_in {
namespace {

// Those that torch tags `dynamic_output_shape`. Indexing by a mask, `masked_select` and `where` go through `nonzero`.
constexpr auto sizing_operations =
    std::to_array<std::string_view>({"nonzero", "unique", "bincount", "repeat_interleave", "coalesce"});

// Empty for any other code. Torch's dispatcher and its kernels are in the namespace `at`.
std::string_view sizing_operation_at(void* code) {
    Dl_info place{};
    if (::dladdr(code, &place) == 0 || place.dli_sname == nullptr) return "";
    const std::string_view symbol = place.dli_sname;
    if (!symbol.starts_with("_ZN2at") || symbol.contains("is_nonzero") || symbol.contains("nonzero_static")) return "";
    const std::string_view name = symbol.substr(0, symbol.find('E'));
    const auto* found = std::ranges::find_if(sizing_operations, [name](auto each) { return name.contains(each); });
    return found == sizing_operations.end() ? "" : *found;
}

}  // namespace

void note_if_it_decides_a_size() {
    // dladdr goes through all of a library's symbols, so each place is looked up once.
    thread_local std::map<void*, std::string_view> known;
    std::array<void*, 24> callers{};
    const int depth = ::backtrace(callers.data(), callers.size());
    for (void* caller : std::span(callers).first(static_cast<std::size_t>(depth))) {
        const auto [place, is_new] = known.try_emplace(caller);
        if (is_new) place->second = sizing_operation_at(caller);
        if (!place->second.empty()) return Books::tell(ledger::Verb::made_up_size, place->second);
    }
}

}  // namespace loadproof::stand_in
