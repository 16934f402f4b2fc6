/* How the tap on hiprtc tells the HSA library what a code object was compiled from. */
#include <elf.h>

#include "soft.h"

/* The section headers end a code object. */
char *source_link_of(const void *code) {
  const Elf64_Ehdr *elf = code;
  return format(CACHE "/%016lx.link", hash_bytes(code, elf->e_shoff + elf->e_shnum * elf->e_shentsize));
}
