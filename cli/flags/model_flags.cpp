#include "cli/flags/model_flags.hpp"

#include "remote/locate.hpp"

namespace loadproof::cli {

void ModelFlags::declare(Flags& flags) {
    flags.text(
        "MODEL", "PATH", model_,
        "A folder, an index, a shard or part, hf:owner/name[@revision][/path|:QUANT], ollama:name[:tag] or a URL");
    flags.text("--table", "FILE", table_, "A layer-type table, in place of MODEL");
    flags.toggle("--sizes-only", sizes_only_, "Read no headers; Git LFS pointers count at the size they declare");
    flags.choice<Layout>("--layout", query_.request.layout, layout_names,
                         "One stride for all layers' banks (default), or each layer's own");
    flags.text("--variant", "NAME", query_.request.variant,
               "Only the files with .NAME. in their names, such as fp16; default for those with none; all for a table "
               "of each");
    flags.texts("--with", "FILE", query_.companions, "Add a projector, an adapter or a draft model");
    flags.choice<BankFormat>("--bank-format", query_.request.bank_format, bank_format_names,
                             "The banks' format for safetensors (default: detected)");
    flags.seconds("--http-timeout", query_.http_timeout, "How long a server may stay silent (default 10)");
    cache_.declare(flags);
}

ModelQuery ModelFlags::as_typed() const {
    ModelQuery query = query_;
    query.model = model_;
    return query;
}

bool ModelFlags::is_remote() const { return loadproof::is_remote(model_); }

std::expected<EstimatedModel, Stop> ModelFlags::estimate() const { return TRY(estimate_anywhere(TRY(query()))); }

std::expected<ModelQuery, Stop> ModelFlags::query() const {
    if (model_.empty() == table_.empty()) return usage_error("give either MODEL or --table FILE");
    if (!table_.empty() &&
        (!query_.request.variant.empty() || !query_.companions.empty() || query_.request.bank_format))
        return usage_error("--table cannot go with --variant, --with or --bank-format");

    ModelQuery query = query_;
    query.model = table_.empty() ? model_ : table_;
    query.request.is_table = !table_.empty();
    query.request.depth = sizes_only_ ? Depth::sizes_only : Depth::headers;
    TRY(cache_.add_to(query.request));
    query.announce_wait = Console::note;
    return query;
}

}  // namespace loadproof::cli
