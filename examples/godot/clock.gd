# Draws the drive's time twice: as text for people, and as a row of squares for programs.
# The squares are the milliseconds in binary, lowest bit first, with white for 1.
extends Control

const BITS: int = 20
const SQUARE: float = 16.0

var time: float = 0.0


func _process(_delta: float) -> void:
	update()


func _draw() -> void:
	var milliseconds: int = int(round(time * 1000.0))
	for bit in BITS:
		var colour: Color = Color.white if milliseconds & (1 << bit) else Color.black
		draw_rect(Rect2(bit * SQUARE, 0.0, SQUARE, SQUARE), colour)
	draw_string(get_font("font"), Vector2(8.0, 36.0), "%.2f s" % time)
