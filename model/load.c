#include "model/load.h"

#include "base/file.h"

EMBED(model_inline, "models/inline.safetensors");

struct shipped shipped_inline(void)
{
    return EMBEDDED(model_inline);
}

bool models_load_file(struct models *models, const char *path, struct err *err)
{
    struct buf bytes = {0};
    if (!path)
        return models_load_shipped(models, shipped_inline(), err);
    bool ok = file_read(path, MODEL_LARGEST_FILE, &bytes, err) &&
              (models_load(models, bytes.data, bytes.size, err) || FAIL_WITHIN(err, "%s", path));
    buf_free(&bytes);
    return ok;
}
