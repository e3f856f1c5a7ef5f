/* SPDX-License-Identifier: MIT
 *
 * The library's own copies of what a compiler may call unasked. The C library's use vector registers. */
  .text
  .irp name, memmove, memcpy, memset
  .globl \name
  .hidden \name
  .type \name, @function
  .endr

memcpy:
memmove:
  .cfi_startproc
  mov %rdi, %rax
  mov %rdi, %rcx
  sub %rsi, %rcx
  cmp %rdx, %rcx
  jb 2f
  mov %rdx, %rcx
  rep movsb
  ret
1: /* The destination starts within the source, so this goes backwards. */
  movzbl (%rsi,%rdx), %ecx
  mov %cl, (%rdi,%rdx)
2:
  sub $1, %rdx
  jae 1b
  ret
  .cfi_endproc

memset:
  .cfi_startproc
  mov %rdi, %r8
  mov %esi, %eax
  mov %rdx, %rcx
  rep stosb
  mov %r8, %rax
  ret
  .cfi_endproc

  .section .note.GNU-stack, "", @progbits
