/* Firmware that writes a picture as PNG and as JPEG, and reads each back, with stb. */
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_NO_THREAD_LOCALS
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_WRITE_NO_STDIO
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image.h>
#include <stb_image_write.h>

enum { SIDE = 256, BYTES = SIDE * SIDE * 3 };

static unsigned char picture[BYTES], file[BYTES];
static int file_size;

static void append(void *owner, void *bytes, int size)
{
    (void)owner;
    memcpy(file + file_size, bytes, (size_t)size);
    file_size += size;
}

static int reads_back(int tolerance)
{
    int width, height, channels, worst = 0;
    unsigned char *read = stbi_load_from_memory(file, file_size, &width, &height, &channels, 3);
    for (int i = 0; read && i < BYTES; i++)
        worst = abs(read[i] - picture[i]) > worst ? abs(read[i] - picture[i]) : worst;
    file_size = 0;
    return read && worst <= tolerance;
}

int main(void)
{
    for (int i = 0; i < BYTES; i++)
        picture[i] = (unsigned char)((i / 3 % SIDE * (i % 3) + i / 3 / SIDE) / 3);
    return !(stbi_write_png_to_func(append, NULL, SIDE, SIDE, 3, picture, 0) && reads_back(0) &&
             stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, 3, picture, 95) && reads_back(8));
}
