// Shows a made-up machine to one program, and to all that it starts. Every other process sees the real one.
#pragma once

#include <thread>

#include "host/host_folder.hpp"
#include "render/image.hpp"
#include "subjects/children.hpp"
#include "subjects/scratch_folder.hpp"

namespace loadproof::rehearse {

// It must outlive the program: once it is gone, the calls that it would answer fail.
class VirtualHost final : public Immovable {
public:
    VirtualHost(const cases::Image& files, subjects::Program& program);
    ~VirtualHost() override { stop(); }

    void replace_meminfo(const std::string& text) const;

    // Call it once the program has ended.
    [[nodiscard]] virtual_host::HostLog finish();

private:
    void stop();

    subjects::ScratchFolder scratch_;
    virtual_host::HostFolder folder_{scratch_.path()};
    Descriptor our_end_;
    Descriptor its_end_;
    subjects::Pipe stop_ = subjects::new_pipe();
    std::thread server_;
};

}  // namespace loadproof::rehearse
