/* A tagged span with a stretch, in C. */
#include <cyclescope/cyclescope.h>

int main(void) {
  struct {
    cyclescope_span span;
  } job;
  CYCLESCOPE_SPAN_BEGIN(job.span, "job");
  CYCLESCOPE_SPAN_TAG(job.span, "model", "tiny");
  CYCLESCOPE_SPAN_ENTER(work, job.span);
  CYCLESCOPE_SPAN_TAG(job.span, "ratio", 0.1F);
  CYCLESCOPE_SPAN_LEAVE(work);
  CYCLESCOPE_SPAN_END(job.span);
  CYCLESCOPE_SPAN_END(job.span);
  return 0;
}
