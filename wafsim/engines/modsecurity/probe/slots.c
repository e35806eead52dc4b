/* Finds and rewrites relocation slots, through the ELF tables of a library that is loaded. */

#include "probe.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    Word base, read_only_start, read_only_end;
    const Elf64_Sym *symbols;
    const char *names;
} Image;

static Word page_of(Word address) { return address & -(Word)sysconf(_SC_PAGESIZE); }

static Word entry(const struct link_map *map, Elf64_Sxword tag) {
    const Elf64_Dyn *each = map->l_ld;
    while (each->d_tag != DT_NULL && each->d_tag != tag) each++;
    return each->d_tag == tag ? each->d_un.d_val : 0;
}

/* glibc has added the base to these entries; musl has not. */
static const void *table(const struct link_map *map, Elf64_Sxword tag) {
    Word address = entry(map, tag);
    return (const void *)(address < map->l_addr ? address + map->l_addr : address);
}

static int find_read_only_pages(struct dl_phdr_info *loaded, size_t size, void *data) {
    Image *image = data;
    (void)size;
    for (int i = 0; loaded->dlpi_addr == image->base && i < loaded->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &loaded->dlpi_phdr[i];
        if (segment->p_type != PT_GNU_RELRO) continue;
        image->read_only_start = page_of(image->base + segment->p_vaddr);
        image->read_only_end = page_of(image->base + segment->p_vaddr + segment->p_memsz);
    }
    return 0;
}

static int names_hook(const char *symbol, const Hook *hook) {
    for (int i = 0; i < 2 && hook->names[i]; i++) {
        size_t size = strcspn(hook->names[i], "$");
        if (!strncmp(symbol, hook->names[i], size) && !(hook->names[i][size] && symbol[size]))
            return 1;
    }
    return 0;
}

/* Returns how many slots it found, or -1 if they are more than MAX_SLOTS. */
int find_slots(void *library, const Hook *hooks, int hook_count, Slot *slots) {
    static const Elf64_Sxword tables[2][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    struct link_map *map;
    int count = 0;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map)) return 0;
    Image image = {map->l_addr, 0, 0, table(map, DT_SYMTAB), table(map, DT_STRTAB)};
    dl_iterate_phdr(find_read_only_pages, &image);
    for (int t = 0; t < 2; t++) {
        const Elf64_Rela *each = table(map, tables[t][0]);
        for (size_t left = entry(map, tables[t][1]) / sizeof *each; left; left--, each++) {
            /* A place in a vtable, or in the table for calls; -fno-plt uses GLOB_DAT for those. */
            Word type = ELF64_R_TYPE(each->r_info), address = image.base + each->r_offset;
            if (type != R_X86_64_64 && type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
                continue;
            const char *symbol = image.names + image.symbols[ELF64_R_SYM(each->r_info)].st_name;
            for (int hook = 0; hook < hook_count; hook++) {
                if (!names_hook(symbol, &hooks[hook])) continue;
                if (count == MAX_SLOTS) return -1;
                int is_locked = image.read_only_start <= address && address < image.read_only_end;
                /* Not what the slot holds, which may still be the stub of lazy binding. */
                void *original = dlsym(library, symbol);
                slots[count++] = (Slot){(void **)address, original, symbol, hook, is_locked};
            }
        }
    }
    return count;
}

/* Returns 0 if the system does not allow it. */
int write_slot(const Slot *slot, void *function) {
    void *page = (void *)page_of((Word)slot->address);
    if (slot->is_read_only && mprotect(page, 1, PROT_READ | PROT_WRITE)) return 0;
    *slot->address = function;
    if (slot->is_read_only) mprotect(page, 1, PROT_READ);
    return 1;
}
