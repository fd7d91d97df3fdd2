#include "model/load.h"

#include "base/file.h"

__asm__(".pushsection .rodata\n"
        ".globl model_shipped, model_shipped_end\n"
        ".hidden model_shipped, model_shipped_end\n"
        "model_shipped: .incbin \"models/inline.safetensors\"\n"
        "model_shipped_end:\n"
        ".popsection");

extern const char model_shipped[], model_shipped_end[];

bool model_file_load(struct model *model, const char *path, struct err *err)
{
    struct buf bytes = {0};
    *model = (struct model){0};
    if (!path)
        return model_load(model, model_shipped,
                          (uintptr_t)model_shipped_end - (uintptr_t)model_shipped, err);
    bool ok = file_read(path, MODEL_LARGEST_FILE, &bytes, err) &&
              (model_load(model, bytes.data, bytes.size, err) || FAIL_WITHIN(err, "%s", path));
    buf_free(&bytes);
    return ok;
}
