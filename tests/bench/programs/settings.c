/* Firmware that loads its settings from YAML, writes them out and reads them back, with LibYAML. */
#include <string.h>
#include <yaml.h>

enum { ROUNDS = 300 };

#ifdef OTHER
static const char settings[] = "# A list of jobs\n"
                               "- {id: 17, at: '06:30', does: [fill, heat, drain]}\n"
                               "- id: 18\n"
                               "  says: folded text\n"
                               "  steps:\n"
                               "    - valve: open # for a while\n"
                               "    - \"wait \\x31\"\n";
#else
static const char settings[] = "%YAML 1.1\n---\n"
                               "name: \"pump \\u00e9\\t7\"\n"
                               "limits: &limits {low: 1.5, high: !!int '80'}\n"
                               "channels:\n"
                               "  - [a, b, *limits]\n"
                               "  - ? key\n"
                               "    : >\n"
                               "      folded\n"
                               "      text\n"
                               "notes: |-\n"
                               "  first\n"
                               "   second\n";
#endif

static size_t rewrite(const unsigned char *text, size_t size, unsigned char *out, size_t room)
{
    yaml_parser_t parser;
    yaml_emitter_t emitter;
    yaml_document_t document;
    size_t written = 0;
    yaml_parser_initialize(&parser);
    yaml_emitter_initialize(&emitter);
    yaml_parser_set_input_string(&parser, text, size);
    yaml_emitter_set_output_string(&emitter, out, room, &written);
    int ok = yaml_parser_load(&parser, &document) && yaml_emitter_dump(&emitter, &document) &&
             yaml_emitter_close(&emitter);
    yaml_emitter_delete(&emitter);
    yaml_parser_delete(&parser);
    return ok ? written : 0;
}

int main(void)
{
    static unsigned char first[512], second[sizeof first];
    for (int round = 0; round < ROUNDS; round++) {
        size_t size =
            rewrite((const unsigned char *)settings, strlen(settings), first, sizeof first);
        if (!size || !strstr((const char *)first, "folded text") ||
            rewrite(first, size, second, sizeof second) != size || memcmp(first, second, size) != 0)
            return 1;
    }
    return 0;
}
