"""Textures that are drawn at random, so that the simulator needs no downloaded asset."""

import colorsys
import string
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy.ndimage import gaussian_filter

from ..dice import Dice
from .paint import TextureKind
from .textures import SIDE, Textures

Colour = tuple[int, ...]


@cache
def drawn_textures() -> Textures:
    """A small library of drawn textures alone."""
    textures = Textures()
    add_drawn_textures(textures, 4)
    return textures


def add_drawn_textures(textures: Textures, count: int) -> None:
    """Add `count` of each material, and more pictures, which are collages of any photographs in the library."""
    dice = Dice(0)
    photographs = textures.images(TextureKind.PICTURE)
    landscapes = textures.images(TextureKind.OUTDOORS)
    patterns = textures.images(TextureKind.WALLPAPER)
    # Each kind's painter, and the least and the greatest size in metres of what it paints.
    materials: list[tuple[TextureKind, Callable[[Dice], Image.Image], float, float]] = [
        (TextureKind.WOOD, _wood_grain, 0.4, 1.0),
        (TextureKind.FABRIC, _cloth, 0.2, 0.8),
        (TextureKind.RUG, _cloth, 0.8, 2.0),
        (TextureKind.FLOORING, _planks, 0.9, 1.8),
        (TextureKind.TILES, _tiles, 0.4, 1.4),
        (TextureKind.CEILING, _tiles, 2.4, 2.4),
        (TextureKind.STONE, _speckles, 0.3, 1.0),
        (TextureKind.BOOK_SPINES, _book_spines, 0.3, 0.45),
        (TextureKind.PRINT, _page, 0.2, 0.4),
        (TextureKind.HANDWRITING, _handwriting, 1.0, 1.0),
    ]
    for _ in range(count):
        for kind, painter, least, most in materials:
            size = dice.uniform(least, most)
            textures.add(kind, painter(dice), (size, size))
        for _ in range(2 if photographs else 1):
            textures.add(TextureKind.OUTDOORS, _outdoors(dice, landscapes))
        for _ in range(6 if photographs else 2):
            textures.add(TextureKind.PICTURE, _picture(dice, photographs, patterns), (0.3, 0.3))


def _colour(dice: Dice, saturation: float = 1, least_value: float = 0.1, hue: float | None = None) -> Colour:
    hue = dice.random() if hue is None else hue
    rgb = colorsys.hsv_to_rgb(hue, saturation * dice.random(), dice.uniform(least_value, 1))
    return tuple(int(255 * share) for share in rgb)


def _noise(dice: Dice, *blur: float) -> np.ndarray:
    """(SIDE, SIDE) of unit deviation, which tiles. `blur` is in texels, for both axes or for each."""
    noise = gaussian_filter(dice.standard_normal((SIDE, SIDE), np.float32), np.broadcast_to(blur, 2), mode="wrap")
    return noise / noise.std()


def _tinted(colour: Colour | np.ndarray, variation: np.ndarray) -> Image.Image:
    return Image.fromarray((np.asarray(colour) * np.exp(variation)[..., None]).clip(0, 255).astype(np.uint8))


def _wood_grain(dice: Dice) -> Image.Image:
    rings = np.sin(dice.uniform(1, 4) * _noise(dice, 40, 8))
    return _tinted((170, 120, 75), dice.uniform(0.03, 0.12) * (_noise(dice, 20, 0.7) + rings))


def _planks(dice: Dice) -> Image.Image:
    row, column = np.indices((SIDE, SIDE))
    width = dice.pick([16, 32])
    along = (row + dice.integers(SIDE, size=SIDE)[column // width]) % SIDE
    shades = dice.normal(0, 0.12, (SIDE, 2))[column // width, along // 128]
    joints = (column % width == 0) | (along % 128 == 0)
    colour = np.array([190, dice.uniform(110, 160), dice.uniform(60, 110)]) * dice.uniform(0.4, 1.1)
    return _tinted(colour, shades + 0.06 * _noise(dice, 15, 0.7) - 0.4 * joints)


def _tiles(dice: Dice) -> Image.Image:
    row, column = np.indices((SIDE, SIDE))
    height = dice.pick([32, 64, 64])
    shades = dice.normal(0, dice.uniform(0, 0.08), (8, 4))[row // height, column // 64]
    joints = (row % height < 2) | (column % 64 < 2)
    grout = dice.pick([-0.6, -0.3, -0.2, 0.15])
    return _tinted(_colour(dice, 0.2, 0.7), shades + dice.uniform(0, 0.04) * _noise(dice, 3) + grout * joints)


def _speckles(dice: Dice) -> Image.Image:
    grains = dice.uniform(0.03, 0.3) * _noise(dice, dice.uniform(0.4, 1.5))
    return _tinted(_colour(dice, 0.3, 0.2, hue=0.09), grains + dice.uniform(0, 0.1) * _noise(dice, 6))


def _cloth(dice: Dice) -> Image.Image:
    """Stripes, a plaid or a plain weave."""
    colours = np.array([_colour(dice, 0.7) for _ in range(3)], float)
    stripes = colours[dice.integers(3, size=8)][np.arange(SIDE) // dice.pick([4, 8, 32]) % 8]
    base = dice.pick([stripes[None], (stripes[None] + stripes[:, None]) / 2, colours[0], colours[0]])
    return _tinted(base, 0.08 * _noise(dice, 0.6) + 0.05 * _noise(dice, 5, dice.uniform(2, 12)))


def _write(dice: Dice, image: Image.Image, place: tuple[float, float], size: int, colour: Colour) -> None:
    letters = list(string.ascii_uppercase if dice.chance(0.3) else string.ascii_lowercase) + [" "] * 5
    text = "".join(dice.choice(letters, int(dice.uniform(0.8, 1.7) * SIDE / size)))
    ImageDraw.Draw(image).text(place, text, colour, _font(size))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _page(dice: Dice) -> Image.Image:
    image = Image.new("RGB", (SIDE, SIDE), _colour(dice, dice.pick([0.05, 0.8]), 0.85))
    top = 15
    while top < SIDE - 30:
        size = dice.pick([9, 9, 12, 20, 40])
        if dice.chance(0.15):
            ImageDraw.Draw(image).rectangle((0, top, SIDE, top + 2 * size), _colour(dice))
        _write(dice, image, (18, top), size, _colour(dice) if size > 12 else (30, 30, 30))
        top += int(1.4 * size)
    return image


def _book_spines(dice: Dice) -> Image.Image:
    image = Image.new("RGB", (SIDE, SIDE))
    top = 0
    while top < SIDE:
        thickness = dice.count(8, 30)
        ImageDraw.Draw(image).rectangle((0, top, SIDE, top + thickness - 2), _colour(dice, dice.pick([0.1, 1])))
        _write(dice, image, (dice.uniform(10, 70), top), thickness * 2 // 3, _colour(dice, 0.4))
        top += thickness
    return image.transpose(Image.Transpose.ROTATE_270)


def _handwriting(dice: Dice) -> Image.Image:
    image = Image.new("RGB", (SIDE, SIDE), (240, 240, 240))
    for _ in range(dice.count(0, 40)):
        stroke = dice.uniform(10, SIDE - 40, 2) + np.cumsum(dice.normal((1.5, 0), (1.5, 3), (25, 2)), 0)
        ImageDraw.Draw(image).line(stroke.ravel().tolist(), dice.pick([(30, 30, 30), (30, 40, 160), (170, 30, 30)]))
    return image


def _detail(dice: Dice, image: Image.Image, least_share: float) -> Image.Image:
    size = dice.uniform(least_share, 1, 2) * SIDE
    corner = dice.random(2) * (SIDE - size)
    detail = image.resize((SIDE, SIDE), box=(*corner, *(corner + size)))
    return ImageOps.mirror(detail) if dice.chance(0.5) else detail


def _picture(dice: Dice, photographs: Sequence[Image.Image], patterns: Sequence[Image.Image]) -> Image.Image:
    """A photograph or an abstract painting, perhaps with a title as a poster has."""
    if photographs and dice.chance(0.75):
        image = _detail(dice, dice.pick(patterns if patterns and dice.chance(0.15) else photographs), 0.55)
        if dice.chance(0.3):
            image = Image.merge("RGB", [image.getchannel(int(channel)) for channel in dice.integers(3, size=3)])
    else:
        colours = np.array([_colour(dice) for _ in range(4)])
        regions = np.argmax([_noise(dice, dice.uniform(5, 25)) for _ in colours], 0)
        image = _tinted(colours[regions], 0.12 * _noise(dice, 1, 3))
    if dice.chance(0.3):
        _write(dice, image, (15, dice.pick([10, 200])), dice.pick([20, 40]), _colour(dice, 0.6))
    return image


def _outdoors(dice: Dice, landscapes: Sequence[Image.Image]) -> Image.Image:
    """A sky or a landscape, behind buildings and foliage."""
    if landscapes and dice.chance(0.6):
        image = _detail(dice, dice.pick(landscapes), 0.5)
    else:
        image = _tinted(_colour(dice, 0.4, 0.85, hue=0.58), 0.03 * _noise(dice, 8, 20))
    draw = ImageDraw.Draw(image)
    for _ in range(dice.pick([0, 0, 1, 3])):
        left, top = dice.integers(-50, 180, 2).tolist()
        right = left + dice.count(70, 200)
        pitch = dice.count(14, 40)
        draw.rectangle((left, top, right, SIDE), _colour(dice, 0.55, 0.35, hue=0.05))
        for x in range(left + 5, right - pitch // 2, pitch):
            for y in range(top + 8, SIDE, pitch * 3 // 2):
                draw.rectangle((x, y, x + pitch // 2, y + pitch * 3 // 4), (45, 50, 60))
    leaves = _tinted((70, dice.count(70, 120), 45), 0.4 * _noise(dice, 1) + 0.3 * _noise(dice, 5))
    density = _noise(dice, 20) + 0.6 * _noise(dice, 1.5) + np.linspace(-1, 1, SIDE)[:, None]
    return Image.composite(leaves, image, Image.fromarray(density > dice.uniform(-0.8, 2.5)))
