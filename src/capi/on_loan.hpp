#pragma once

#include <memory>
#include <mutex>
#include <set>

namespace loadproof::capi {

// The results of one kind that callers hold. Each is a C struct at the start of an `Owned`, so a caller's copy of the
// struct has nothing behind it, and only its address can tell it from the real one.
template <class Struct, class Owned>
class OnLoan {
public:
    [[nodiscard]] static const Struct* lend(std::unique_ptr<Owned> owned) {
        const std::scoped_lock lock(book().mutex);
        book().addresses.insert(owned.get());
        return owned.release();
    }

    // Null for anything that was not lent, or has been taken back.
    [[nodiscard]] static const Owned* owner_of(const Struct* lent) {
        const std::scoped_lock lock(book().mutex);
        return book().addresses.contains(lent) ? static_cast<const Owned*>(lent) : nullptr;
    }

    static void take_back(const Struct* lent) {
        std::unique_ptr<const Owned> owner;  // It is destroyed once the lock is given up.
        const std::scoped_lock lock(book().mutex);
        if (book().addresses.erase(lent) > 0) owner.reset(static_cast<const Owned*>(lent));
    }

private:
    struct Book {
        std::mutex mutex;
        std::set<const Struct*> addresses;
    };

    // It is never destroyed, since a caller may free a result while the process exits.
    static Book& book() {
        static Book& lasting = *new Book;  // NOLINT(*-owning-memory, *-avoid-non-const-global-variables)
        return lasting;
    }
};

}  // namespace loadproof::capi
