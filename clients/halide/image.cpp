#include "clients/halide/elements.hpp"

#include <fstream>
#include <halide_image_io.h>

namespace ccgym
{

Buffer<float> read_image(const std::string &path)
{
    char magic[3] = "";
    std::ifstream file(path, std::ios::binary);
    if (!file.read(magic, sizeof magic - 1))
        throw Failure("cannot read the image " + path);
    // By content and not by name, as either library ends the process on a file of the other kind.
    Buffer<> raw;
    bool is_png = std::string(magic) == "\x89P", is_jpeg = std::string(magic) == "\xff\xd8";
    if (!(is_png && Tools::Internal::load_png(path, &raw)) &&
        !(is_jpeg && Tools::Internal::load_jpg(path, &raw)))
        throw Failure(path + " is not a PNG or JPEG image that Halide can read");
    if (raw.dimensions() == 2)
        raw.add_dimension();
    Buffer<float> image(raw.width(), raw.height(), raw.channels());
    image.for_each_element([&](int x, int y, int c) {
        const int at[] = {x, y, c};
        const uint8_t *element = raw.raw_buffer()->address_of(at);
        image(x, y, c) = raw.type().bits() == 16
                             ? float(*reinterpret_cast<const uint16_t *>(element)) / 65535
                             : float(*element) / 255;
    });
    return image;
}

} // namespace ccgym
