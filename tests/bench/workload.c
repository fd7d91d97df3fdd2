/* Resizes, encodes and decodes an image with stb, and prints a checksum and the CPU seconds. */
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

#include <stdio.h>
#include <string.h>
#include <time.h>

enum { SIDE = 700, HALF = SIDE / 2 };

static unsigned char image[SIDE * SIDE * 3], small[HALF * HALF * 3], file[1 << 22];
static int file_size;

static void append(void *unused, void *bytes, int size)
{
    (void)unused;
    memcpy(file + file_size, bytes, (size_t)size);
    file_size += size;
}

static unsigned decode(void)
{
    int width, height, channels;
    unsigned sum = 0;
    unsigned char *pixels = stbi_load_from_memory(file, file_size, &width, &height, &channels, 3);
    for (int i = 0; pixels && i < width * height * 3; i++)
        sum = sum * 31 + pixels[i];
    stbi_image_free(pixels);
    file_size = 0;
    return sum;
}

int main(void)
{
    for (unsigned i = 0; i < sizeof image; i++)
        image[i] = (unsigned char)(i / 2100 + i % 2100 / 9 + (i * i >> 13) % 16);
    stbir_resize_uint8(image, SIDE, SIDE, 0, small, HALF, HALF, 0, 3);
    stbi_write_png_to_func(append, NULL, HALF, HALF, 3, small, 0);
    unsigned sum = decode();
    stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, 3, image, 90);
    sum += decode();
    printf("%u %f\n", sum, (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
