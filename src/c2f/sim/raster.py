"""The ``raster`` renderer: MuJoCo's OpenGL."""

import mujoco
import numpy as np
import trimesh

from c2f.geometry.camera import D435_COLOR, Pinhole
from c2f.geometry.pose import Array, lifted, pose
from c2f.parts.task import Task
from c2f.sim import gl
from c2f.sim.look import TEXTURE_PIXELS, Look
from c2f.sim.view import LAYER_HEIGHT, View

NEAR, FAR = 0.03, 2.0
SHADOW_REACH = 0.16  # The main light's shadow map covers this far around the parts.
SHADOW_PIXELS = 1024
MAX_CLUTTER = 10
_BUFFER = D435_COLOR.width + 128, D435_COLOR.width  # The largest image.
_SHAPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "ellipsoid": mujoco.mjtGeom.mjGEOM_ELLIPSOID,
}
_HIDDEN = pose((0, 0, -5))
_XML = f"""
<mujoco>
  <statistic extent="1"/>
  <visual>
    <global offwidth="{_BUFFER[0]}" offheight="{_BUFFER[1]}"/>
    <quality shadowsize="{SHADOW_PIXELS}" offsamples="4" numslices="24" numstacks="8" numquads="1"/>
    <map znear="{NEAR}" zfar="{FAR}" shadowclip="{SHADOW_REACH}" shadowscale="1"/>
    <headlight ambient="0 0 0" diffuse="0 0 0" specular="0 0 0" active="0"/>
  </visual>
  <asset>
    <texture name="table" type="2d" builtin="flat" width="{TEXTURE_PIXELS}" height="{TEXTURE_PIXELS}"/>
    <texture name="lines" type="2d" builtin="flat" width="8" height="8"/>
    <material name="table" texture="table" texuniform="true" specular="0"/>
    <material name="part" texture="lines"/>
  </asset>
  <default><geom contype="0" conaffinity="0"/></default>
  <worldbody>
    <light name="main" type="directional"/>
    <light name="second" type="directional" castshadow="false"/>
    <light name="torch" type="spot" exponent="20"/>
    <geom name="table" type="plane" size="1.2 1.2 0.05" material="table"/>
    <geom name="moving" type="mesh" mesh="moving" material="part"/>
    <geom name="fixed" type="mesh" mesh="fixed" material="part"/>
    {'<geom type="box" size="1 1 1"/>' * (3 + MAX_CLUTTER)}
  </worldbody>
</mujoco>
"""
_TABLE, _MOVING, _FIXED, _GRIPPER, _CLUTTER = 0, 1, 2, 3, 6  # Indices of the geoms above.


def creased(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """The mesh with its sharp edges split, so that they shade as edges."""
    return trimesh.graph.smooth_shade(mesh, np.radians(25))


def _add_mesh(spec: mujoco.MjSpec, name: str, mesh: trimesh.Trimesh) -> None:
    """Add a mesh with sharp creases. Light is worked out at vertices, so a coarse mesh is subdivided."""
    if len(mesh.faces) < 200:
        mesh = mesh.subdivide().subdivide()
    mesh = creased(mesh)
    spec.add_mesh(
        name=name,
        uservert=mesh.vertices.ravel(),
        usernormal=mesh.vertex_normals.ravel(),
        userface=mesh.faces.ravel(),
        usertexcoord=(mesh.vertices[:, [0, 2]] / LAYER_HEIGHT).ravel(),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
    )


class Raster:
    """A `Renderer`. Use it from one thread."""

    def __init__(self, task: Task, look: Look) -> None:
        spec = mujoco.MjSpec.from_string(_XML)
        _add_mesh(spec, "moving", task.moving)
        _add_mesh(spec, "fixed", task.fixed)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        mujoco.mj_forward(self._model, self._data)
        # MuJoCo moves each mesh to its own centre and axes.
        self._part_from_mesh = [pose(self._data.geom_xpos[i]) for i in (_MOVING, _FIXED)]
        for i, part_from_mesh in zip((_MOVING, _FIXED), self._part_from_mesh, strict=True):
            part_from_mesh[:3, :3] = self._data.geom_xmat[i].reshape(3, 3)
        self._boxes = task.gripper_boxes
        self._model.geom_size[_GRIPPER:_CLUTTER] = np.diff(self._boxes, axis=1)[:, 0] / 2
        gl.context().make_current()
        self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene, self._options, self._eye = mujoco.MjvScene(self._model, 32), mujoco.MjvOption(), mujoco.MjvCamera()
        self.restyle(look)

    def restyle(self, look: Look) -> None:
        """Change the look. Much quicker than a new renderer."""
        self.look, model = look, self._model
        model.geom_rgba[_MOVING:_CLUTTER, :3] = look.moving, look.fixed, look.fingers, look.fingers, look.gripper
        for i, thing in enumerate(look.clutter, _CLUTTER):
            model.geom_type[i], model.geom_rgba[i, :3] = _SHAPES[thing.shape], thing.color
            model.geom_size[i] = thing.half_size[[0, 2, 2]] if thing.shape == "cylinder" else thing.half_size
        model.geom_group[_CLUTTER:] = np.where(np.arange(MAX_CLUTTER) < len(look.clutter), 0, 5)
        model.mat_texrepeat[0] = 2 / look.table_tile
        model.mat_specular[1], model.mat_shininess[1] = look.gloss, 0.1 + 0.3 * look.gloss
        model.mat_texid[1, mujoco.mjtTextureRole.mjTEXROLE_RGB] = 1 if look.layer_lines else -1
        model.light_ambient[0] = 0
        model.light_ambient[1] = look.ambient
        model.light_active[2] = look.torch is not None
        colors = look.main.color, look.second.color, look.torch.color if look.torch else np.zeros(3)
        model.light_diffuse[:] = model.light_specular[:] = colors
        model.light_cutoff[2] = look.torch.cone_deg if look.torch else 45
        model.tex_data[:] = np.concatenate([look.table.ravel(), look.lines.ravel()])
        gl.context().make_current()
        for texture in range(model.ntex):
            mujoco.mjr_uploadTexture(model, self._context, texture)

    def color(self, camera: Pinhole, view: View) -> Array:
        """See `Renderer`."""
        image = np.empty((camera.height, camera.width, 3), "uint8")
        mujoco.mjr_readPixels(image, None, self._draw(camera, view, shadows=True), self._context)
        return np.ascontiguousarray(image[::-1])

    def depth(self, camera: Pinhole, view: View) -> Array:
        """See `Renderer`."""
        nearness = np.empty((camera.height, camera.width), "float32")
        mujoco.mjr_readPixels(None, nearness, self._draw(camera, view, shadows=False), self._context)
        return NEAR * FAR / (NEAR + nearness[::-1] * (FAR - NEAR))

    def _arrange(self, view: View) -> None:
        look, data = self.look, self._data
        parts = [_HIDDEN if p is None else p for p in (view.base_from_moving, view.base_from_fixed)]
        centres = self._boxes.mean(axis=1) + np.outer((*view.finger_shift, 0), (0, 1, 0))
        poses = np.array(
            [
                pose((0.45, 0.1, view.table_height)),
                *(part @ offset for part, offset in zip(parts, self._part_from_mesh, strict=True)),
                *(view.base_from_hand @ pose(centre) for centre in centres),
                *(pose((*o.xy, view.table_height)) @ lifted(o.half_size[2], o.yaw) for o in look.clutter),
            ]
        )
        data.geom_xpos[: len(poses)], data.geom_xmat[: len(poses)] = poses[:, :3, 3], poses[:, :3, :3].reshape(-1, 9)
        centre = (view.base_from_hand if view.base_from_fixed is None else view.base_from_fixed)[:3, 3]
        data.light_xdir[:2] = look.main.direction, look.second.direction
        data.light_xpos[:2] = centre - 0.7 * data.light_xdir[:2]
        if look.torch:
            data.light_xpos[2], data.light_xdir[2] = centre + look.torch.offset, look.torch.aim(view.time)

    def _draw(self, camera: Pinhole, view: View, shadows: bool) -> "mujoco.MjrRect":
        self._arrange(view)
        scene = self._scene
        mujoco.mjv_updateScene(
            self._model, self._data, self._options, None, self._eye, mujoco.mjtCatBit.mjCAT_ALL, scene
        )
        for eye in scene.camera:
            eye.pos, eye.forward = view.base_from_camera[:3, 3], view.base_from_camera[:3, 2]
            eye.up = -view.base_from_camera[:3, 1]
            eye.frustum_near, eye.frustum_far = NEAR, FAR
            eye.frustum_top = (camera.cy + 0.5) / camera.fy * NEAR
            eye.frustum_bottom = (camera.cy + 0.5 - camera.height) / camera.fy * NEAR
            eye.frustum_center = (camera.width / 2 - camera.cx - 0.5) / camera.fx * NEAR
            eye.frustum_width = camera.width / 2 / camera.fx * NEAR
        flags = mujoco.mjtRndFlag
        scene.flags[:] = False
        scene.flags[flags.mjRND_CULL_FACE] = True
        scene.flags[flags.mjRND_SHADOW] = shadows
        scene.flags[flags.mjRND_SEGMENT] = not shadows  # The quickest way to draw, where colour does not count.
        viewport = mujoco.MjrRect(0, 0, camera.width, camera.height)
        gl.context().make_current()
        mujoco.mjr_render(viewport, scene, self._context)
        return viewport
