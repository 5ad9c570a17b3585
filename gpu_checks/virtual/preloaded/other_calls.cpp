#include "other_calls.hpp"

#include "books.hpp"

namespace loadproof::stand_in {
namespace {

[[gnu::constructor]] void find_the_ledger() { Books::prepare(); }

}  // namespace

int missing(const char* call, int status) {
    report_missing(call);
    return status;
}

int make_handle(void** handle) {
    *handle = new_handle<void*>();
    return 0;
}

}  // namespace loadproof::stand_in
