/* The agent is one block of position-independent code, with no data of its own. */
SECTIONS
{
	.text 0 : { *(.text.hooks) *(.text .text.*) *(.rodata .rodata.*) }
	.unwanted : { *(.data .data.* .bss .bss.* .got .got.* .rela .rela.*) }
	/DISCARD/ : { *(.eh_frame .comment .note .note.*) }
}
ASSERT(SIZEOF(.unwanted) == 0, "the agent must have no data and no relocations")
