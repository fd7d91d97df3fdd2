MEMORY {
    flash (rx) : ORIGIN = 0, LENGTH = DEFINED(flash_bytes) ? flash_bytes : 4M
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}
ENTRY(reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } >flash
    .data : ALIGN(4) { data_start = .; *(.data*) data_end = .; } >ram AT>flash
    .bss (NOLOAD) : { *(.bss* COMMON) . = ALIGN(8); bss_end = .; } >ram
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }
    data_image = LOADADDR(.data);
    stack_top = ORIGIN(ram) + LENGTH(ram);
}
