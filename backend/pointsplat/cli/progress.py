"""A job's progress in the terminal."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from pointsplat.link.job import Job


def run_with_progress(job: Job) -> None:
    """Prints a line per frame, for logs, and shows a bar where there is a terminal."""
    console = Console()
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    printed = 0
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(job.status, total=1)

        def show(job: Job) -> None:
            nonlocal printed
            bar.update(task, completed=job.progress, description=job.status)
            for frame in job.finished[printed:]:
                printed += 1
                console.print(f"Wrote frame {frame} ({printed} of {len(job.frames)})", highlight=False)

        job.run(show)
