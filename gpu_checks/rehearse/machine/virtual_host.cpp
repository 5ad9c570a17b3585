#include "rehearse/machine/virtual_host.hpp"

#include <sys/socket.h>

#include <fstream>

#include "host/answers.hpp"
#include "host/filter.hpp"
#include "render/write_image.hpp"

namespace loadproof::rehearse {

VirtualHost::VirtualHost(const cases::Image& files, subjects::Program& program) {
    std::filesystem::create_directory(folder_.root());
    cases::write_image(files, folder_.root());
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot make a virtual host's socket");
    our_end_ = Descriptor(ends[0]);
    its_end_ = Descriptor(ends[1]);

    program.before_it_starts = [socket = its_end_.number()] { virtual_host::join(socket); };
    program.variables["LOADPROOF_VIRTUAL_HOST"] = scratch_.path();  // For the Python package's forks.
    server_ = std::thread(virtual_host::serve, folder_, our_end_.number(), stop_.read_end.number());
}

// A reader that has it open keeps the text that it began with.
void VirtualHost::replace_meminfo(const std::string& text) const {
    const std::filesystem::path draft = scratch_.path() / "meminfo";
    std::ofstream(draft) << text;
    std::filesystem::rename(draft, folder_.real_path_of("/proc/meminfo"));
}

virtual_host::HostLog VirtualHost::finish() {
    stop();
    return folder_.log();
}

void VirtualHost::stop() {
    if (!server_.joinable()) return;
    ::shutdown(its_end_.number(), SHUT_WR);
    std::ignore = write_all(stop_.write_end.number(), "!");
    server_.join();
}

}  // namespace loadproof::rehearse
