from pointsplat.cli import app

app(prog_name="pointsplat")
