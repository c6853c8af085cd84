/* A binary that is stripped and aborts has no use for Rust's unwind tables, which are an eighth of it.
   rustc's own flag for this has no effect under link-time optimisation. */
SECTIONS { /DISCARD/ : { *.rcgu.o(.eh_frame) } } INSERT BEFORE .text;
