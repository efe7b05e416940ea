from coverslip.supervisor import Limits, TaskFailed, failure, internal_error, out_of_disk, run_task

__all__ = ["Limits", "TaskFailed", "failure", "internal_error", "out_of_disk", "run_task"]
