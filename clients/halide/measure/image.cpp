#include "clients/halide/measure/elements.hpp"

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
    bool is_read = false;
#ifndef HALIDE_NO_PNG
    is_read |= is_png && Tools::Internal::load_png(path, &raw);
#endif
#ifndef HALIDE_NO_JPEG
    is_read |= is_jpeg && Tools::Internal::load_jpg(path, &raw);
#endif
    if (!is_read)
        throw Failure(path + (is_png || is_jpeg
                                  ? " is damaged, or ccgym was built without libpng or libjpeg"
                                  : " is not a PNG or JPEG image"));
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
