import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from c2f.geometry.camera import Window
from c2f.geometry.pose import apply, invert, lifted, pose
from c2f.parts.task import load_task
from c2f.settings import Settings
from c2f.sim.look import Light
from c2f.sim.raster import Raster
from c2f.sim.still import Still
from c2f.sim.view import View

pytest.importorskip("mitsuba", reason="the path renderer is optional: pip install '.[path]'")
from c2f.sim.path import SAMPLES, PathTracer

TASK = load_task("square_0.5mm")
BLACK, WHITE, DOWN = np.zeros(3), np.ones(3), np.array([0, 0, -1.0])


def close_up(seed, condition="nominal", size=(220, 200)):
    """A look, a camera and a view with the ring just above the peg."""
    scene = Still(TASK, Settings(), seed, condition).scene
    view = scene.view(scene.base_from_fixed @ lifted(TASK.depth + 0.01) @ invert(scene.hand_from_moving), 0.3)
    centre = scene.optics.camera.project(apply(invert(view.base_from_camera), view.base_from_moving[:3, 3]))
    return scene.look, scene.optics.camera.cropped(scene.optics.camera.window_around(centre, *size)), view


def from_above(view, fixed=None):
    """The table from 0.4 m above, with the hand out of the way."""
    return View(pose((0.45, 0.1, view.table_height + 0.4), (np.pi, 0, 0)), pose((0, 0, -3)), None, fixed, -0.2)


@pytest.mark.parametrize(("seed", "scale"), [(1, 1.0), (2, 0.6)])
def test_silhouettes_agree_with_the_raster_within_a_fraction_of_a_pixel(seed, scale):
    look, camera, view = close_up(seed, size=(300, 400))
    camera = camera.resized(round(300 * scale), round(360 * scale))
    # Black shapes, before a white table that is too far below for them to darken.
    off, shapes = Light(DOWN, BLACK), dict.fromkeys(("moving", "fixed", "fingers", "gripper"), BLACK)
    look = replace(look, ambient=WHITE, main=off, second=off, table=np.full_like(look.table, 255), **shapes)
    view = replace(view, finger_shift=(0.003, -0.002), table_height=view.table_height - 0.25)
    raster, path = (
        cv2.GaussianBlur(kind(TASK, look).color(camera, view)[..., 0].astype("float32") / 255, None, 1.0)
        for kind in (Raster, PathTracer)
    )
    # Fit: path = raster, shifted and fattened, with its own black and white.
    dy, dx = np.gradient(raster)
    edge = np.hypot(dx, dy) > 0.1
    columns = np.stack([dx, dy, np.hypot(dx, dy), raster, np.ones_like(dx)], axis=-1)
    fit = np.linalg.lstsq(columns.reshape(-1, 5), path.ravel())[0]
    assert edge.sum() > 1000
    assert abs(fit[:3]).max() < 0.08  # Pixels.
    assert np.quantile(abs(path - columns @ fit)[edge] / np.hypot(dx, dy)[edge], 0.99) < 0.5


def test_an_open_table_is_as_bright_as_its_lights_say():
    look, camera, view = close_up(3, size=(40, 40))
    look = replace(look, table=np.full_like(look.table, 150))
    light = look.ambient - sum(lamp.color * lamp.direction[2] for lamp in (look.main, look.second))
    image = PathTracer(TASK, look).color(camera, from_above(view))
    assert image.mean(axis=(0, 1)) == pytest.approx(150 * light, rel=0.05)


def test_shadows_are_soft_and_a_red_part_tints_the_table():
    look, camera, view = close_up(3, size=(848, 480))
    sun = Light(np.array([0.8, 0, -0.6]), WHITE)
    look = replace(look, ambient=BLACK, main=sun, second=Light(DOWN, BLACK), table=np.full_like(look.table, 200))
    tracer, camera = PathTracer(TASK, replace(look, fixed=np.array([1.0, 0, 0]))), camera.resized(424, 240)
    standing = tracer.color(camera, from_above(view, pose((0.45, 0.1, -0.2 - TASK.fixed.bounds[0, 2])))).astype(int)
    table = standing[standing[..., 1] > 100]
    assert (table[:, 0] - table[:, 1] > 10).sum() > 100

    floating = tracer.color(camera, from_above(view, pose((0.35, 0.1, -0.08))))[120, 150:, 1]
    assert floating.min() < 5 and floating.max() > 100
    assert ((floating > 15) & (floating < 95)).sum() > 12


def test_the_torch_sweeps_and_clutter_shows():
    look, camera, view = close_up(2, "torch", (80, 80))
    tracer = PathTracer(TASK, look)
    levels = [tracer.color(camera, replace(view, time=time)).mean() for time in np.arange(8) / 8]
    assert max(levels) > 1.3 * min(levels)

    look, camera, view = close_up(2, "clutter", (848, 480))
    camera, view = camera.resized(106, 60), from_above(view)
    red = tuple(replace(thing, color=np.array([1.0, 0, 0])) for thing in look.clutter)
    look = replace(look, clutter=red, table=np.full_like(look.table, 128))
    path, raster = (kind(TASK, look).color(camera, view) for kind in (PathTracer, Raster))
    path, raster = (image[..., 0] > 3.0 * image[..., 1] for image in (path, raster))
    assert (path & raster).sum() > 0.85 * (path | raster).sum() > 50


def test_images_repeat_and_a_crop_shows_what_the_whole_does():
    look, camera, view = close_up(4, "harsh")
    tracer, window = PathTracer(TASK, look), Window(37, 61, 101, 53)
    whole = tracer.color(camera, view)
    tracer.color(camera, from_above(view))
    assert np.array_equal(tracer.color(camera, view), whole)
    assert np.array_equal(PathTracer(TASK, look).color(camera, view), whole)
    assert abs(tracer.color(camera.cropped(window), view).astype(int) - window.cut(whole)).mean() < 0.05


def test_render_noise_is_within_the_sensors_own():
    look, camera, view = close_up(1, size=(150, 150))
    quick, fine = (PathTracer(TASK, look, samples).color(camera, view).astype("float32") for samples in (SAMPLES, 128))
    assert 0.5 < (quick - fine).std() < 4


def test_the_simulated_camera_takes_colour_from_it_and_depth_from_the_raster():
    window = Window(300, 150, 120, 100)
    path, raster = (Still(TASK, Settings(), 5, renderer=name).neutral()[0].frame for name in ("path", "raster"))
    assert np.array_equal(path.depth(window), raster.depth(window))
    assert not np.array_equal(path.color(window), raster.color(window))
    assert np.corrcoef(path.color(window).ravel(), raster.color(window).ravel())[0, 1] > 0.7


def test_without_mitsuba_the_error_says_how_to_install_it():
    code = "import sys; sys.modules['mitsuba'] = None; import c2f.sim.path_light"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "C2FError: The path renderer needs Mitsuba 3" in error
