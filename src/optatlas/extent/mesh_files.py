"""The vertices of PLY, OFF, OBJ, STL and GLB files."""

import io
import logging
import re
from pathlib import Path

import numpy as np

from optatlas.core.errors import InputError, damage_reported
from optatlas.formats.text import MIB, chunks, first_bytes, read_text, suffix

MESH_SUFFIXES = (".ply", ".off", ".obj", ".stl", ".glb")
MAX_MESH_BYTES, FAR_FROM_ORIGIN = 2048 * MIB, 1e3


def read_vertices(path: Path) -> np.ndarray:
    """Every vertex as [n, 3], whether or not a face uses it."""
    kind = suffix(path)[1:]
    if kind == "obj":
        return _obj(path)
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)  # it logs the tracebacks of its guesses
    with damage_reported(path, f"is cut off or is no {kind.upper()} file", "export it again"):
        return {"ply": _ply, "off": _off}.get(kind, _scene)(path)


def other_parts(path: Path) -> list[str]:
    """What a PLY file's header lists beside x, y and z: vertex properties and other elements."""
    if suffix(path) != ".ply":
        return []
    header = first_bytes(path, MIB).partition(b"end_header")[0].decode(errors="replace")
    parts: list[str] = []
    for element in re.split(r"(?m)^\s*element\s+", header)[1:]:
        own = re.findall(r"(?m)^\s*property\b.*[ \t](\S+)", element)
        parts += own if element.startswith("vertex") else element.split()[:1]
    return [name for name in parts if name not in ("x", "y", "z")]


def _damaged(path: Path, reason: str) -> InputError:
    kind = suffix(path)[1:].upper()
    return InputError(f"{path}: is cut off or is no {kind} file ({reason}); export it again")


def _counted(path: Path, vertices: np.ndarray, promised: int) -> np.ndarray:
    if len(vertices) != promised:
        raise _damaged(path, f"it has {len(vertices):,} of its {promised:,} vertices")
    return np.asarray(vertices, float)


def _obj(path: Path) -> np.ndarray:
    """By hand, since trimesh drops unused vertices and repeats those on texture seams."""
    text = read_text(path, MAX_MESH_BYTES).replace("\\\n", " ")
    values = []
    for line in re.finditer(r"^[ \t]*v[ \t]([^#\n]*)", text, re.MULTILINE):
        try:
            x, y, z = map(float, line[1].split()[:3])
        except ValueError:
            row = text.count("\n", 0, line.start()) + 1
            raise InputError(f"{path}: row {row}: a vertex needs three numbers") from None
        values.append((x, y, z))
    return np.array(values).reshape(-1, 3)


def _ply(path: Path) -> np.ndarray:
    from trimesh.exchange.ply import load_ply

    data = b"".join(chunks(path, MAX_MESH_BYTES))
    if text := b"format binary" not in data[:4096]:
        data = re.sub(r"\n\s*\n", "\n", read_text(path, MAX_MESH_BYTES).lstrip()).encode()
    if not (declared := re.search(rb"element\s+vertex\s+(\d+)", data[:MIB])):
        raise _damaged(path, "its header names no vertices")
    if not (count := int(declared[1])):
        return np.empty((0, 3))

    def load(content: bytes) -> np.ndarray:
        found = load_ply(io.BytesIO(content), fix_texture=False, skip_materials=True)
        return _counted(path, found["vertices"], count)

    vertices = load(data)
    if text and np.abs(vertices).max() > FAR_FROM_ORIGIN * np.ptp(vertices, axis=0).max():
        # Map coordinates are often declared as float, which would round their printed digits.
        vertices = load(re.sub(rb"(property\s+)float(?:32)?(\s+[xyz]\s)", rb"\1double\2", data))
    return vertices


def _off(path: Path) -> np.ndarray:
    from trimesh.exchange.off import load_off

    text = re.sub(r"#.*", "", read_text(path, MAX_MESH_BYTES))
    if not (header := re.match(r"\s*[STCN]*OFF\s*(\d+).*\n", text, re.IGNORECASE)):
        raise _damaged(path, "it does not start with OFF and its counts")
    if not (count := int(header[1])):
        return np.empty((0, 3))
    found = load_off(io.StringIO(f"OFF\n{count} 0 0\n{text[header.end() :]}"))  # faces are skipped
    return _counted(path, found["vertices"], count)


def _scene(path: Path) -> np.ndarray:
    import trimesh

    data = b"".join(chunks(path, MAX_MESH_BYTES))
    if suffix(path) == ".stl":
        binary = len(data) == 84 + 50 * int.from_bytes(data[80:84], "little")
        if not binary and b"endsolid" not in data[-1024:].lower():
            raise _damaged(path, "it has too few triangles, or no endsolid")
    scene = trimesh.Scene(trimesh.load(io.BytesIO(data), suffix(path)[1:], process=False))
    placed = (scene.graph[node] for node in scene.graph.nodes_geometry)
    parts = [scene.geometry[name].vertices @ to[:3, :3].T + to[:3, 3] for to, name in placed]
    return np.vstack([np.empty((0, 3)), *parts])
