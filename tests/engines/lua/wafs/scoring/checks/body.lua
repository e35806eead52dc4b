-- Reads the body from the socket, and hands it on.
module(..., package.seeall)

function read()
    local remaining = tonumber(ngx.var.http_content_length) or 0
    local socket = remaining > 0 and ngx.req.socket()
    if not socket then return "" end
    local pieces = {}
    ngx.req.init_body(1024 * 1024)
    while remaining > 0 do
        local piece = socket:receive(math.min(remaining, 4096))
        if not piece then break end
        ngx.req.append_body(piece)
        pieces[#pieces + 1], remaining = piece, remaining - #piece
    end
    ngx.req.finish_body()
    return table.concat(pieces)
end
