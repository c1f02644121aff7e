"""``c2f locate``"""

import json
from pathlib import Path

import click

FILE = click.Path(path_type=Path, dir_okay=False)


@click.command("locate")
@click.argument("task")
@click.option("--color", type=FILE, required=True, help="The photo.")
@click.option("--depth", type=FILE, help="Depth aligned to it: a 16-bit PNG in mm, or a float TIFF in m.")
@click.option("--camera", type=FILE, required=True, help="ROS camera_info, or fx, fy, cx and cy, as YAML or JSON.")
@click.option("--depth-scale", type=click.FloatRange(1e-6, 1), help="Metres for each unit of the depth image.")
@click.option("--json", "json_file", type=FILE, help="Write the result here.")
@click.option("--overlay", type=FILE, default="c2f-locate.png", show_default=True, help="Write the overlay here.")
def command(
    task: str,
    color: Path,
    depth: Path | None,
    camera: Path,
    depth_scale: float | None,
    json_file: Path | None,
    overlay: Path,
) -> None:
    """Find a task's fixed part in one photo. Exits with 1 if it is not there."""
    from PIL import Image

    from c2f.errors import C2FError
    from c2f.files import replacing
    from c2f.geometry.pose import quaternion
    from c2f.parts.task import load_task
    from c2f.perception.locating.still_life import locate_in_photo
    from c2f.perception.overlay import GREEN, draw
    from c2f.perception.photo import read_photo

    if overlay.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise C2FError(f"--overlay must end in .png or .jpg, and {overlay} does not.")
    for output in filter(None, (overlay, json_file)):
        if output.resolve() in [path.resolve() for path in (color, depth, camera) if path]:
            raise C2FError(f"{output} is one of the inputs. Write the result elsewhere.")
    found = locate_in_photo(load_task(task), *(photo := read_photo(color, depth, camera, depth_scale)))

    sure = found is not None and not found.doubt
    message = "Found the fixed part." if sure else "Nothing in the photo has the shape of the fixed part."
    if found and not sure:
        message = f"Not sure of the fixed part: {found.doubt}."
    result = {"format": 1, "found": bool(found), "sure": sure, "message": message, "confidence": 0.0}
    result |= {"camera_from_fixed": None, "xyz": None, "xyzw": None}
    click.echo(message)
    if found:
        pose = found.candidate.camera_from_part
        xyz, xyzw = pose[:3, 3].tolist(), quaternion(pose).tolist()
        result |= {"confidence": found.confidence, "camera_from_fixed": pose.tolist(), "xyz": xyz, "xyzw": xyzw}
        click.echo(f"camera_from_fixed: {{xyz: {[round(x, 4) for x in xyz]}, xyzw: {[round(x, 4) for x in xyzw]}}}")
        click.echo(f"Confidence: {found.confidence:.2f}")
    if json_file:
        with replacing(json_file) as path:
            path.write_text(json.dumps(result, indent=2) + "\n")
    picture = draw(photo[0], found.candidate.edges[0] if found else None, message, GREEN if sure else (255, 170, 0))
    with replacing(overlay) as path:
        Image.fromarray(picture).save(path)
    click.echo(f"Overlay: {overlay}")
    if not found:
        raise SystemExit(1)
