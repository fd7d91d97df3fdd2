#include "tuner/binary/instruction.h"

#include "base/hash.h"

#include <dlfcn.h>
#include <pthread.h>

#define TEXT_OF(number) #number
#define LIBRARY(major) "libcapstone.so." TEXT_OF(major)

static const struct instruction_set *const sets[] = {
    &set_x86_64, &set_x86, &set_aarch64, &set_arm, &set_riscv32, &set_riscv64, &set_avr};

static struct {
    __typeof__(cs_open) *open;
    __typeof__(cs_option) *option;
    __typeof__(cs_malloc) *allocate;
    __typeof__(cs_disasm_iter) *decode;
    __typeof__(cs_free) *free;
    __typeof__(cs_close) *close;
} capstone;

bool instruction_set_of(struct instruction_set *set, const struct elf *elf)
{
    const GElf_Ehdr *header = &elf->header;
    for (size_t i = 0; i < COUNT(sets) && header->e_ident[EI_DATA] == ELFDATA2LSB; i++) {
        *set = *sets[i];
        set->results = set->results ? set->results : 3;
        if (set->machine == header->e_machine &&
            set->is_wide == (header->e_ident[EI_CLASS] == ELFCLASS64))
            return !set->adapt || set->adapt(set, elf);
    }
    return false;
}

uint32_t instruction_word(const uint8_t *code, size_t size, size_t at, size_t bytes)
{
    uint32_t word = 0;
    while (bytes--)
        word = word << 8 | (at + bytes < size ? code[at + bytes] : 0);
    return word;
}

static bool open_handles(struct decoder *decoder)
{
    const struct instruction_set *set = decoder->set;
    for (int i = 0; i < 1 + (set->short_mode != 0); i++) {
        if (capstone.open(set->arch, i ? set->short_mode : set->mode, &decoder->handles[i]))
            return false;
        capstone.option(decoder->handles[i], CS_OPT_DETAIL, CS_OPT_ON);
        decoder->decoded[i] = capstone.allocate(decoder->handles[i]);
    }
    return true;
}

/* It is loaded on demand, as its tables would slow every start of the launcher. It sorts one of
 * x86's at first use, with no lock. */
static void load(void)
{
    void *library = dlopen(LIBRARY(CS_API_MAJOR), RTLD_NOW);
    if (!library)
        return;
    capstone = (__typeof__(capstone)){dlsym(library, "cs_open"),   dlsym(library, "cs_option"),
                                      dlsym(library, "cs_malloc"), dlsym(library, "cs_disasm_iter"),
                                      dlsym(library, "cs_free"),   dlsym(library, "cs_close")};
    struct decoder first = {&set_x86_64};
    if (open_handles(&first))
        decoder_read(&first, false, (const uint8_t *)"\x89\xc8", 2, 0, &(struct instruction){0});
    decoder_close(&first);
}

bool decoder_open(struct decoder *decoder, const struct instruction_set *set, struct err *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *decoder = (struct decoder){set};
    if (!set->describe)
        return true;
    pthread_once(&once, load);
    return (capstone.open && open_handles(decoder)) ||
           FAIL(err, "the guards need the disassembler %s (install Capstone)",
                LIBRARY(CS_API_MAJOR));
}

bool decoder_read(struct decoder *decoder, bool is_short, const uint8_t *code, size_t size,
                  uint64_t address, struct instruction *instruction)
{
    cs_insn *decoded = decoder->decoded[is_short];
    *instruction = (struct instruction){address,
                                        .through = NO_REGISTER,
                                        .result = NO_REGISTER,
                                        .first = NO_REGISTER,
                                        .second = NO_REGISTER,
                                        .frame_copy = NO_REGISTER,
                                        .base = NO_REGISTER,
                                        .stored = NO_REGISTER};
    if (!decoded || !capstone.decode(decoder->handles[is_short], &code, &size, &address, decoded)) {
        bool is_known =
            decoder->set->read && decoder->set->read(decoder->set, code, size, instruction);
        instruction->clobbers |= register_bit(instruction->result);
        return is_known;
    }
    instruction->size = (uint8_t)decoded->size;
    decoder->set->describe(decoded, instruction);
    /* Compilers give it a register, and perhaps one byte that says what a sanitizer caught. */
    if (instruction->marks & MARK_CUT_SHORT && size)
        instruction->size = (uint8_t)(decoded->size + (*code >> 6 == 1 ? 2 : 1));
    instruction->clobbers |= register_bit(instruction->result);
    const uint8_t sources[] = {instruction->second, instruction->stored, instruction->width};
    instruction->shape =
        hash_text(hash_bytes(instruction->shape + instruction->clobbers, sources, sizeof sources),
                  decoded->mnemonic);
    instruction->text = hash_text(instruction->shape, decoded->op_str);
    return true;
}

void decoder_close(struct decoder *decoder)
{
    for (size_t i = 0; i < COUNT(decoder->handles) && decoder->handles[i]; i++) {
        capstone.free(decoder->decoded[i], 1);
        capstone.close(&decoder->handles[i]);
    }
}
