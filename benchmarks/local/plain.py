"""A plain loop: the processor and `generate`, for one request after another."""

from typing import Any

from job import JOB, read_video, timed
from transformers import AutoModelForImageTextToText, AutoProcessor


def answer(model: Any, processor: Any, request: dict[str, Any]) -> tuple[str, int, int]:
    parts = [part for message in request["chat"] for part in message["content"]]
    videos = [part["url"] for part in parts if part["type"] == "video"]
    media = read_video(*videos) if videos else {"images": [part["url"] for part in parts if part["type"] == "image"]}
    text = processor.apply_chat_template(request["chat"], add_generation_prompt=True)
    inputs = processor(text=text, **media, return_tensors="pt").to(model.dtype)
    length = inputs["input_ids"].shape[1]
    tokens = model.generate(**inputs, do_sample=False, max_new_tokens=request["cap"])[0, length:]
    return processor.decode(tokens, skip_special_tokens=True).strip(), length, len(tokens)


if __name__ == "__main__":
    model = AutoModelForImageTextToText.from_pretrained(JOB["model"], dtype=JOB["dtype"])
    processor = AutoProcessor.from_pretrained(JOB["model"], do_image_splitting=JOB["split_images"])
    with timed() as result:
        result["replies"] = [answer(model, processor, request) for request in JOB["requests"]]
