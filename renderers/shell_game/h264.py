"""Encoding segments, and joining them without encoding again."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import ColorRange, Colorspace

from harness.renderers.shell_game.colour import Picture

_X264 = {
    "crf": "16",
    "preset": "veryfast",
    # Segments must share their headers to be joined. One thread gives the same bytes whatever the number of cores.
    "x264-params": "stitchable=1:bframes=0:scenecut=0:threads=1:colormatrix=smpte170m",
}


def encode(pictures: Iterable[Picture], width: int, height: int, fps: int, path: Path) -> None:
    """The file starts with a key frame, so it decodes the same wherever it is joined.

    Each picture is encoded while the next is made, so `pictures` must not reuse an array.
    """
    with av.open(str(path), "w") as file, ThreadPoolExecutor(1) as encoder:
        stream = file.add_stream("libx264", rate=fps, options=_X264)
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"

        def write(index: int, picture: Picture) -> None:
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU601, dst_color_range=ColorRange.MPEG
            )
            frame.pts, frame.time_base = index, Fraction(1, fps)
            file.mux(stream.encode(frame))

        writing: Future[None] = encoder.submit(lambda: None)
        for index, picture in enumerate(pictures):
            writing.result()
            writing = encoder.submit(write, index, picture)
        writing.result()
        file.mux(stream.encode())


def join(segments: Sequence[Path], fps: int, path: Path) -> None:
    """With no B-frames, each packet is the next frame."""
    with av.open(str(path), "w", options={"movflags": "faststart"}) as joined:
        with av.open(str(segments[0])) as first:
            stream = joined.add_stream_from_template(first.streams.video[0])
        index = 0
        for segment in segments:
            # Opening a file would otherwise decode its first frame, which takes longer than all the copying.
            with av.open(str(segment), options={"skip_frame": "all"}) as file:
                for packet in file.demux(video=0):
                    if packet.size:
                        packet.stream, packet.time_base = stream, Fraction(1, fps)
                        packet.pts, packet.dts, packet.duration = index, index, 1
                        joined.mux(packet)
                        index += 1
