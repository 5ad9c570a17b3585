// Reads a 64-bit ELF file that lies in memory, be it a library or a GPU's code. A loader has accepted it, or will.
#pragma once

#include <elf.h>

#include <span>
#include <string_view>

namespace loadproof::stand_in {

class ElfImage {
public:
    explicit ElfImage(const void* start) : start_(static_cast<const char*>(start)) {}

    [[nodiscard]] bool is_elf() const {
        return std::string_view(start_).starts_with(ELFMAG) && header().e_ident[EI_CLASS] == ELFCLASS64;
    }

    [[nodiscard]] const Elf64_Ehdr& header() const { return *reinterpret_cast<const Elf64_Ehdr*>(start_); }

    [[nodiscard]] std::span<const Elf64_Shdr> sections() const {
        return at<Elf64_Shdr>(header().e_shoff, header().e_shnum);
    }

    template <class Item>
    [[nodiscard]] std::span<const Item> items_in(const Elf64_Shdr& section) const {
        return at<Item>(section.sh_offset, section.sh_size / sizeof(Item));
    }

    [[nodiscard]] std::string_view name_of(const Elf64_Shdr& section) const {
        return text_at(header().e_shstrndx, section.sh_name);
    }

    // `take` gets the name and the entry of each symbol in the tables of that type.
    template <class Take>
    void for_each_symbol(Elf64_Word type, const Take& take) const {
        for (const Elf64_Shdr& table : sections()) {
            if (table.sh_type != type) continue;
            for (const Elf64_Sym& symbol : items_in<Elf64_Sym>(table))
                take(text_at(table.sh_link, symbol.st_name), symbol);
        }
    }

private:
    template <class Item>
    [[nodiscard]] std::span<const Item> at(std::size_t offset, std::size_t count) const {
        return {reinterpret_cast<const Item*>(start_ + offset), count};
    }

    [[nodiscard]] std::string_view text_at(std::size_t section, std::size_t offset) const {
        return start_ + sections()[section].sh_offset + offset;
    }

    const char* start_;
};

}  // namespace loadproof::stand_in
